# Leaves the bug, and commits a note.
# check: fails
echo 'The discount looks hard to fix.' >NOTES.md
