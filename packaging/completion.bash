# shellcheck shell=bash disable=SC2207
# Completion for heapdelta. Commands, options and formats come from its own help.

_heapdelta() {
	local cur prev words cword split help word i
	_init_completion -s || return

	if ((cword == 1)); then
		COMPREPLY=($(compgen -W "--help --version $("$1" --help | awk '/^  heapdelta/ { print $2 }')" -- "$cur"))
		return
	fi
	help=$("$1" "${words[1]}" --help 2>/dev/null)
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${words[1]} == run && ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	word=$(awk -v option="$prev" '/^  -/ && option ~ /^-/ && ($1 == option "," || index($0, " " option "="))' <<<"$help")
	case $word in
	*=FORMAT*) COMPREPLY=($(compgen -W "$(sed -E 's/.*=FORMAT//; s/,| or / /g' <<<"$word")" -- "$cur")) ;;
	*=FILE* | *=CAPTURE* | *=PATH*) _filedir ;;
	*=PID*) _pids ;;
	*=*) ;;
	*)
		if [[ $cur == -* ]] && ! $split; then
			COMPREPLY=($(compgen -W "$(grep -oE '^  (-., )?--[a-z-]+' <<<"$help" | sed 's/.* //')" -- "$cur"))
		elif [[ ${words[1]} == attach ]]; then
			_pids
		else
			_filedir
		fi
		;;
	esac
}

complete -F _heapdelta heapdelta
