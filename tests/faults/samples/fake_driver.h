/* The controls of a driver with two devices that runs nothing. It takes no lock and orders nothing between threads,
 * so it hides no race. A launch stores its second parameter where its first points.
 * The streams of device 1 belong to a green context. */
#include <stdbool.h>

typedef struct {
    long calls, fail_at; /* the call of that number returns 999 */
    const char *failed;  /* its symbol */
    long live;           /* objects made and not destroyed, the program's streams aside */
    unsigned fast_threads, last_threads; /* a kernel with another block size than the first takes a tenth longer */
    bool card_is_full;                   /* there is no memory for a flush */
    float kernel_ms;
    void (*during_launch)(void), (*during_load)(void), (*during_init)(void); /* each is called if set */
} fake_state;

extern fake_state fake;

/* If set, this thread's launches require 0 in the first of these integers and 7 in the second, and add 1 to each. */
extern __thread int *fake_updated;

void *fake_stream(int device);
/* Whether this thread has the context and capture mode that it started with. */
bool fake_thread_is_undisturbed(void);
/* Back to having no context. */
void fake_reset_thread(void);
