// A library that says when it is loaded, and is of no other use.
#include <stdio.h>

__attribute__((constructor)) static void announce(void) { puts("the decoy was loaded"); }
