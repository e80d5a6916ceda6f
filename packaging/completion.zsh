#compdef heapdelta
# Commands, options and formats come from its own help.

local program=$words[1] line help name
local -a specs

if ((CURRENT == 2)); then
	for line in ${(M)${(f)"$($program --help)"}:#  heapdelta *}; do
		specs+=("${${=line}[2]}:${line##*  }")
	done
	_describe command specs
	return
fi
shift words
((CURRENT--))
for line in ${(M)${(f)"$($program $words[1] --help 2>/dev/null)"}:#  -*}; do
	help=${${${line##*   }//\[/\\[}//\]/\\]}
	name=--${${line#*--}%%[= ]*}
	case $line in
	(*=FORMAT*) specs+=("$name=[Format]:format:(${${help//,/}/ or / })") ;;
	(*=(FILE|CAPTURE|PATH)*) specs+=("*$name=[$help]:file:_files") ;;
	(*=PID*) specs+=("$name=[$help]:process:_pids") ;;
	(*$name=*) specs+=("*$name=[$help]:value: ") ;;
	(*) specs+=("${name}[$help]") ;;
	esac
	[[ $line != '  -o,'* ]] || specs+=("-o[$help]:file:_files")
done
case $words[1] in
(run) specs+=('*::command:_normal') ;;
(attach) specs+=('*:process:_pids') ;;
(report|check|history) specs+=('*:capture:_files') ;;
esac
_arguments -S $specs
