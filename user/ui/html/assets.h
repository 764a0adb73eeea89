/* The files of assets/, which are built in. */
#pragma once

extern const char html_style[], html_script[];
