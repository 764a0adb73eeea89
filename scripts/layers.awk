# The rules of the tree, for the C files that it is given:
# - a folder includes only itself and those before it;
# - only user/store knows SQLite and SQL;
# - only user/cli uses the standard streams or ends the process.

function rank_all(prefix, list,    names, count, i) {
	count = split(list, names)
	for (i = 1; i <= count; i++)
		rank[prefix names[i]] = ++folders
}

function allow(file, word) {
	allowed["user/" file, word] = 1
}

BEGIN {
	rank_all("", "vmlinux include bpf")
	rank_all("user/", "base profile arch host symbols perfdata resolve collect enrich store hist")
	rank_all("user/", "analysis export ui pipeline daemon cli")

	# Out of memory.
	allow("base/base.c", "stderr"); allow("base/base.c", "quick_exit")
	# A forked child must not return into its parent's code.
	allow("base/worker.c", "_exit"); allow("collect/command.c", "_exit")
	allow("collect/tracefs.c", "_exit")
	# Where a report goes, and the browser's screen.
	allow("pipeline/output.c", "stdout"); allow("pipeline/output.c", "stderr")
	allow("ui/tui/terminal.c", "stdout")

	STREAM = "^std(out|err)$"
	CALL = "^(v?printf|puts|putchar|perror|v?errx?|v?warnx|assert|abort|exit|_[eE]xit|quick_exit)$"
	SQL = "(SELECT|INSERT|UPDATE|DELETE|CREATE|DROP|ALTER|PRAGMA) "

	for (i = 1; i < ARGC; i++) {
		exists[ARGV[i]] = 1
		if (!(folder_of(ARGV[i]) in rank))
			complain(ARGV[i], "its folder is not listed in scripts/layers.awk")
	}
}

function complain(place, sentence) {
	print place ": " sentence
	failed = 1
}

function refuse(sentence) {
	complain(FILENAME ":" FNR, sentence)
}

function folder_of(path,    parts) {
	split(path, parts, "/")
	return parts[1] == "user" ? "user/" parts[2] : parts[1]
}

# The file of the tree that a name stands for, by any compiler's search path; or "".
function resolve(name,    beside, roots, i) {
	beside = FILENAME
	sub(/\/[^\/]*$/, "", beside)
	split(beside " user include vmlinux bpf", roots)
	for (i = 1; i in roots; i++) {
		if ((roots[i] "/" name) in exists)
			return roots[i] "/" name
	}
	return ""
}

function check_include(line,    name, theirs) {
	if (!match(line, /"[^"]+"|<[^>]+>/))
		return refuse("an include must spell out its file")
	name = substr(line, RSTART + 1, RLENGTH - 2)
	if (name ~ /^\/|\/\/|(^|\/)\.\.?\//)
		return refuse("an include must name its file from user/, or by its bare name")
	if (name ~ /sqlite/ && own != "user/store")
		return refuse("only user/store may use SQLite")
	theirs = folder_of(resolve(name))
	if (!(theirs in rank) || !(own in rank))
		return
	# User space gets the programs as skeletons, and shares only include/ with them.
	if (rank[theirs] > rank[own] || (own ~ /^user/ && theirs ~ /^(bpf|vmlinux)$/))
		refuse(own " may not include " theirs)
}

# Parts a line into `code` and `strings`, and leaves out its comments.
function part(line,    token) {
	code = strings = ""
	if (in_comment)
		line = "/*" line
	in_comment = 0
	while (match(line, /\/\*|\/\/|"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/)) {
		token = substr(line, RSTART, RLENGTH)
		code = code substr(line, 1, RSTART - 1) " "
		line = substr(line, RSTART + RLENGTH)
		if (token == "/*" && !index(line, "*/"))
			in_comment = 1
		if (in_comment || token == "//")
			return
		if (token == "/*")
			line = substr(line, index(line, "*/") + 2)
		else
			strings = strings token
	}
	code = code line
}

# A file that may name a stream may still not format messages to it.
function is_excepted(word) {
	return ((FILENAME, word) in allowed) && code !~ /printf/
}

# A member such as options->warn() is none of the C library's.
function check_words(text,    word, is_member) {
	while (match(text, /[A-Za-z_][A-Za-z_0-9]*/)) {
		word = substr(text, RSTART, RLENGTH)
		is_member = substr(text, 1, RSTART - 1) ~ /(\.|->)$/
		text = substr(text, RSTART + RLENGTH)
		if (word ~ /^(sqlite3|SQLITE_)/ && own != "user/store")
			refuse("only user/store may use SQLite")
		if (own != "user/cli" && !is_member && !is_excepted(word) &&
		    (word ~ STREAM || (word ~ CALL && text ~ /^\(/)))
			refuse("only user/cli may print or exit: " word)
	}
}

FNR == 1 {
	own = folder_of(FILENAME)
	in_comment = 0
}

{
	part($0)
	if (code ~ /^[ \t]*#[ \t]*include/)
		check_include($0)
	else if (code ~ /std|print|put|err|warn|assert|abort|[eE]xit|sqlite|SQLITE/)
		check_words(code)
	if (strings ~ SQL && own != "user/store")
		refuse("only user/store may have SQL")
}

END {
	exit failed
}
