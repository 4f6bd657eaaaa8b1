#compdef sinter
# Completes sinter's commands in zsh, by asking it.
_sinter() {
    local -a offers
    offers=(${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    if [[ $offers[1] == :files ]]; then
        compset -P '--[^=]#='
        _files
    else
        offers=(${${offers%$'\t'}/$'\t'/:})
        _describe sinter offers
    fi
}

if [[ $funcstack[1] == _sinter ]]; then
    _sinter "$@"
else
    compdef _sinter sinter
fi
