status=0
for file in tests/*_test.sh; do
  sh -e "$file" || { echo "$file failed"; status=1; }
done
exit $status
