/* Counts what the library under test asks of libc, and fails the call of a given number.
 * The library is linked with --wrap, so its calls come here. */
extern struct host {
    long allocations, fail_allocation, live;
    long lookups, fail_lookup; /* of a driver's symbol */
    long locks, yields;
    const char *failed;
} host;
