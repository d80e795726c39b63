#include "runtime/loan.h"

#include "base/memory.h"

struct weft__loan {
    weft_release_callback release;
    void *user;
    weft__loan *next;
};

static _Thread_local struct {
    uint32_t depth;
    weft__loan *due;
} postponed;

weft__loan *weft__loan_create(weft_release_callback release, void *user) {
    weft__loan *loan = weft__allocate(sizeof *loan);
    if (loan) *loan = (weft__loan){release, user, NULL};
    return loan;
}

void weft__loan_return(weft__loan *loan) {
    if (!loan) return;
    weft__loans_postpone();
    loan->next = postponed.due;
    postponed.due = loan;
    weft__loans_resume();
}

void weft__loans_postpone(void) { postponed.depth++; }

void weft__loans_resume(void) {
    if (--postponed.depth) return;
    // The list is taken first, so that a function which comes back here does not start on the others.
    weft__loan *loan = postponed.due;
    postponed.due = NULL;
    for (weft__loan *next; loan; loan = next) {
        next = loan->next;
        loan->release(loan->user);
        weft__free(loan);
    }
}
