# Stands in PATH for the program $_flow_program. The variables that begin with _flow_ are set above.

# The shim leaves PATH, so that a version manager's shim which searches PATH in turn does not come back here.
_flow_dir=$_flow_scratch/shims/$_flow_program
_flow_path=:$PATH:
while [ "${_flow_path#*":$_flow_dir:"}" != "$_flow_path" ]; do
  _flow_path=${_flow_path%%":$_flow_dir:"*}:${_flow_path#*":$_flow_dir:"}
done
_flow_path=${_flow_path#:}
PATH=${_flow_path%:}

# Hands over to claude-flow's own executable, unless a test started this program.
_flow_collect() {
  if [ -n "${CLAUDEFLOW_TEST_RESULTS-}" ] && [ -x "$_flow_self" ]; then
    export CLAUDEFLOW_TEST_SHIM="$_flow_program"
    exec "$_flow_self" "$@"
  fi
}

# The check may have replaced PYTHONPATH.
_flow_mend_pythonpath() {
  case :${PYTHONPATH-}: in
    *":$_flow_scratch/python:"*) ;;
    *) export PYTHONPATH="$_flow_scratch/python${PYTHONPATH:+:$PYTHONPATH}" ;;
  esac
}

case $_flow_program in
  go | cargo)
    case " $* " in *" test "* | *" t "*) _flow_collect "$@" ;; esac
    ;;
  claude-flow-libtest)
    _flow_collect "$@"
    exec "$@"
    ;;
  claude-flow-rustdoc)
    _flow_collect "$@"
    exec rustdoc "$@"
    ;;
  node) # The check may have replaced NODE_OPTIONS.
    _flow_before=${NODE_OPTIONS-}
    _flow_after=
    case $_flow_before in *"$_flow_node_option"*)
      _flow_after=${_flow_before#*"$_flow_node_option"}
      _flow_before=${_flow_before%%"$_flow_node_option"*}
      ;;
    esac
    NODE_OPTIONS=$_flow_before$_flow_after
    case " $* $NODE_OPTIONS " in
      *" --permission "* | *" --experimental-permission "*) ;; # Node would refuse to read the hook
      *) [ -z "${CLAUDEFLOW_TEST_RESULTS-}" ] || export CLAUDEFLOW_NODE_SHIM=1 NODE_OPTIONS="$_flow_node_option${NODE_OPTIONS:+ ${NODE_OPTIONS# }}" ;;
    esac
    ;;
  pytest)
    _flow_mend_pythonpath
    ;;
  python | python3)
    case " $* " in *" unittest "* | *" -munittest "*) _flow_mend_pythonpath ;; esac
    ;;
esac
exec "$_flow_program" "$@"
