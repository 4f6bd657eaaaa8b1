# Completes sinter's commands in fish, by asking it.
function __sinter_offers
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    set -e words[1]
    set -l offers ($program --complete $words "$typed" 2>/dev/null)
    if test "$offers[1]" = :files
        # Fish offers files to a command that it does not know.
        complete --do-complete "__sinter_unknown $typed"
    else
        string join \n -- $offers
    end
end

complete --command sinter --no-files --arguments '(__sinter_offers)'
