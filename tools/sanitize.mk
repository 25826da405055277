# configure loads its probes into an R that lacks the sanitizers' library.
ifneq ($(SHLIB),probe.so)
CFLAGS = -g -O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
LDFLAGS += -fsanitize=undefined
endif
