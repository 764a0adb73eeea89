#include "ui/html/assets.h"

#define BEGIN(name) ".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n"
#define ASSET(file) ".incbin \"user/ui/html/assets/" file "\"\n"
#define END ".byte 0\n.popsection\n"

/* clang-format off */
__asm__(BEGIN(html_style)
	ASSET("theme.css")
	ASSET("page.css")
	ASSET("charts.css")
	END);

/* The files are one script, and share its scope. types.js is only for the type checker. */
__asm__(BEGIN(html_script)
	ASSET("dom.js")
	ASSET("format.js")
	ASSET("links.js")
	ASSET("theme.js")
	ASSET("range.js")
	ASSET("summary.js")
	ASSET("callers.js")
	ASSET("table.js")
	ASSET("timeline.js")
	ASSET("flame.js")
	ASSET("heat.js")
	ASSET("picker.js")
	ASSET("layouts.js")
	ASSET("sharing.js")
	ASSET("code.js")
	ASSET("main.js")
	END);
/* clang-format on */
