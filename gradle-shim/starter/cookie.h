#pragma once

/* In the upper half of the sixth argument, it lets the starter's own calls through its filter. */
#define COOKIE 0x6a70636b
