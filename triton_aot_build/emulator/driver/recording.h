/* Captured work, which capture.c records and graphs.c replays. */
#pragma once

#include "emulator.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

/* A list of nodes. Lists never change, so they share their tails. */
struct Dependency {
    size_t node; /* its place in the recording */
    const Dependency *next;
    Dependency *made_before;
};

typedef struct Node {
    struct Node *next;
    Work work;
    const Dependency *dependencies;
    int to, from; /* the devices that hold the operands of a copy or fill; -1 for the host */
} Node;

struct Recording {
    Node *first, **last;
    size_t size;
    Dependency *dependencies; /* the last one made, to free them all */
    int references;           /* the capture, or the graph and each of its clones and executables */
    uint64_t id;
    Stream *origin;
    pthread_t thread;
    CUstreamCaptureMode mode;
    bool broken;
};

typedef struct {
    Object object;
    Recording *recording;
    CUgraphNode *nodes; /* made when the program first asks for one */
    bool frees_on_launch;
} Graph;

Graph *create_graph(Kind kind, Recording *recording);
void drop(Recording *recording);

#pragma GCC visibility pop
