# The compiler for `tools/release-check clang`.
CC = clang
CFLAGS = -O2 -Wall -Wextra -Werror
