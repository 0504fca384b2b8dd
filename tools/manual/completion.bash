# shellcheck shell=bash
# Completion of jouletap, for bash with bash-completion.

# Sets `operands`, and `values` for each option, to compgen's arguments. A flag's are empty.
_jouletap_describe() {
    case $1 in
    # The build puts the commands here.
    *) return 1 ;;
    esac
}

_jouletap_offer() {
    local -a wanted

    case $1 in
    -f) _filedir ;;
    -d) _filedir -d ;;
    *)
        eval "wanted=($1)"
        mapfile -t COMPREPLY < <(compgen "${wanted[@]}" -- "$cur")
        ;;
    esac
}

_jouletap() {
    local cur prev words cword split operands command='' ended='' i
    local -A values

    _init_completion -s -n : || return
    _jouletap_describe ''
    for ((i = 1; i < cword; i++)); do
        if [[ ${words[i]} == -- && ! $ended ]]; then
            ended=1
        elif [[ ${words[i]} == -* && ! $ended ]]; then
            [[ ${values[${words[i]}]-} ]] && ((i++))
        elif [[ ! $command ]]; then
            # Or it is the value of an option that comes before its command.
            _jouletap_describe "${words[i]}" && command=${words[i]}
        elif [[ $operands == wrapped ]]; then
            break
        fi
    done

    if [[ $operands == wrapped ]] && [[ $i -lt $cword || $ended ]]; then
        _jouletap_hand_over "$i"
    elif ((i > cword)) || [[ $split == true ]]; then
        _jouletap_offer "${values[$prev]:--W ''}"
    elif [[ ${words[cword]} == -* && ! $ended ]]; then
        _jouletap_offer "-W '${!values[*]}'"
    elif [[ $operands == wrapped ]]; then
        _jouletap_hand_over "$i"
    else
        _jouletap_offer "$operands"
    fi
}

# To the completion of the command that begins at this index of `words`.
_jouletap_hand_over() {
    local COMP_WORDS=("${words[@]}") COMP_CWORD=$cword

    _command_offset "$1"
}

complete -F _jouletap jouletap
