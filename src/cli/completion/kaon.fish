# Completion of kaon's commands, flags and names for fish.

function __kaon_complete
    set -l words (commandline -opc | string replace -r '^~/' "$HOME/")
    set -l typed (commandline -ct)
    set -l lines ($words[1] complete -- $words[2..] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case files
            # A command that fish does not know gets its own completion of paths.
            complete --do-complete "__kaon_paths $typed"
        case folders
            complete --do-complete "__kaon_paths $typed" | string match -r '.*/$'
        case words
            string join \n -- $lines[2..]
    end
end

complete --command kaon --no-files --arguments '(__kaon_complete)'
