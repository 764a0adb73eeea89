# Completion of memtrace for bash. The program itself knows the candidates.
# shellcheck shell=bash

_memtrace() {
	# shellcheck disable=SC2034 # _init_completion sets all four
	local cur prev words cword kind count kept candidate program index
	_init_completion -n =: || return
	program=${words[0]}
	__expand_tilde_by_ref program
	COMPREPLY=()
	{
		read -r kind count || return
		while IFS=$'\t' read -r candidate _; do
			printf -v candidate %q "$candidate"
			COMPREPLY+=("$candidate")
		done
	} < <("$program" complete "${words[@]:1:cword}" 2>/dev/null)

	if [[ $kind == command ]]; then
		# COMP_WORDS is also split at = and :, so it counts differently.
		for index in "${!COMP_WORDS[@]}"; do
			[[ ${COMP_WORDS[index]} != -- ]] || break
		done
		_command_offset $((index + 1))
		return
	fi

	kept=${cur:0:count}
	cur=${cur:count}
	case $kind in
	files) _filedir ;;
	directories) _filedir -d ;;
	list) compopt -o nospace ;;
	esac
	# Readline replaces what follows the last = or :.
	[[ $COMP_WORDBREAKS != *=* ]] || kept=${kept##*=}
	[[ $COMP_WORDBREAKS != *:* ]] || kept=${kept##*:}
	COMPREPLY=("${COMPREPLY[@]/#/"$kept"}")
}

complete -F _memtrace memtrace
