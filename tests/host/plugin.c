int calls;

#ifdef BROKEN
int absent(void);
int call_absent(void) { return absent(); }
#endif

int triple(int x) {
    calls++;
    return 3 * x;
}
