# Completes sinter's commands in bash, by asking it.
_sinter() {
    local line=${COMP_LINE:0:COMP_POINT} words=() word offer
    # Bash also parts words at = and :, so those that touch are joined again.
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        [[ ${#words[@]} != 0 && $line != [[:space:]]* ]] || words+=("")
        line=${line#"${line%%[![:space:]]*}"}
        words[-1]+=${line:0:${#word}}
        line=${line:${#word}}
    done

    COMPREPLY=()
    while IFS=$'\t' read -r offer _; do
        if [[ $offer == :files ]]; then
            compopt -o default
        else
            COMPREPLY+=("${offer#"${words[-1]%"$2"}"}")
        fi
    done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
}

complete -F _sinter sinter
