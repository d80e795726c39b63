// A loan is something of the user's, with the function that gives it back. That function may take locks of its own,
// such as Python's, and release handles. So code that may drop resources under a lock postpones it until the lock is
// free.
#ifndef WEFT_RUNTIME_LOAN_H
#define WEFT_RUNTIME_LOAN_H

#include <weft/exchange.h>

typedef struct weft__loan weft__loan;

// NULL if memory ran out.
weft__loan *weft__loan_create(weft_release_callback release, void *user);

// Calls the function, now or when this thread resumes. `loan` may be NULL.
void weft__loan_return(weft__loan *loan);

// These nest, on one thread.
void weft__loans_postpone(void);
void weft__loans_resume(void);

#endif
