#compdef jouletap

local -a summaries specs universal

# The build puts the commands here.

if ((CURRENT > 2 && $#specs)); then
    shift words
    ((CURRENT--))
    _arguments -S $specs
elif [[ $PREFIX == -* ]]; then
    _arguments $universal
else
    _describe command summaries
fi
