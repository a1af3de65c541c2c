/* The controls of a driver with two devices that runs nothing. It takes no lock and orders nothing between threads,
 * so it hides no race. A launch stores its second parameter where its first points. */
#include <stdbool.h>

typedef struct {
    long calls, fail_at; /* the call of that number returns 999 */
    const char *failed;  /* its symbol */
    long live;           /* objects made and not destroyed, the program's streams aside */
} fake_state;

extern fake_state fake;

void *fake_stream(int device);
/* Whether this thread has the context and capture mode that it started with. */
bool fake_thread_is_undisturbed(void);
/* Back to having no context. */
void fake_reset_thread(void);
