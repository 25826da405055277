# The compiler for `tools/release-check clang`. The rules for one element join tests with `|` and
# `&` on purpose, since a branch would keep their loops from vectorising. A loop that clang cannot
# vectorise is only slower, so that stays a warning.
CC = clang
CFLAGS = -O2 -Wall -Wextra -Werror -Wno-bitwise-instead-of-logical -Wno-error=pass-failed
