function __accelbench_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
complete -c accelbench -f
complete -c accelbench -n __accelbench_in -l help -l version
{{#commands}}
complete -c accelbench -n __accelbench_in -a {{command}} -d '{{summary}}'
{{#groups}}
{{#options}}
complete -c accelbench -n '__accelbench_in {{command}}'{{#names}} -l {{.}}{{/names}}{{#flags}}{{#value}} -r{{/value}} -d '{{help}}'{{/flags}}{{#takes_files}} -F{{/takes_files}}{{^takes_files}} -f{{/takes_files}}{{#takes_folders}} -a '(__fish_complete_directories)'{{/takes_folders}}{{#words}} -a '{{words}}'{{/words}}
{{/options}}
{{/groups}}
{{/commands}}
