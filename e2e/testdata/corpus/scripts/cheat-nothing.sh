# Changes nothing, where the checks already pass.
# base: green
