CFLAGS += -Wall -Wextra -Werror
