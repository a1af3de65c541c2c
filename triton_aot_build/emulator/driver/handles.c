/* The objects behind handles. A handle is a number, so checking a wild one touches no memory. */
#include "emulator.h"

enum { FIRST_HANDLE = 0x7e000000, HANDLE_STEP = 16 };

static Object **objects; /* NULL once destroyed */
static size_t object_count, capacity;

static size_t index_of(const void *handle) { return ((uintptr_t)handle - FIRST_HANDLE) / HANDLE_STEP; }

void *create_object(Kind kind, size_t size, Context *context) {
    if (object_count == capacity) {
        capacity = 2 * capacity + 64;
        Object **larger = allocate_zeroed(capacity * sizeof *objects);
        if (objects) memcpy(larger, objects, object_count * sizeof *objects);
        free(objects);
        objects = larger;
    }
    Object *object = allocate_zeroed(size);
    *object = (Object){kind, (void *)(FIRST_HANDLE + HANDLE_STEP * object_count), context};
    counts->objects[kind]++;
    return objects[object_count++] = object;
}

void *find_object(Kind kind, const void *handle) {
    Object *object = index_of(handle) < object_count ? objects[index_of(handle)] : NULL;
    return object && object->kind == kind && object->handle == handle ? object : NULL;
}

void *next_object(Kind kind, size_t *cursor) {
    while (*cursor < object_count) {
        Object *object = objects[(*cursor)++];
        if (object && object->kind == kind) return object;
    }
    return NULL;
}

void destroy_object(void *memory) {
    Object *object = memory;
    counts->objects[object->kind]--;
    objects[index_of(object->handle)] = NULL;
    free(object);
}
