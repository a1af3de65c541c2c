/* Reads a small file whole, and replaces one whole. A failure returns errno's value, or NOT_A_FILE. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef __cplusplus /* strict C99 hides these two */
char *realpath(const char *, char *);
int fileno(FILE *);
#endif

enum { NOT_A_FILE = -1, LONGEST_PATH = 4096, LOCK_PATIENCE_MS = 5000 };

static const char *file_problem(int error) { return error == NOT_A_FILE ? "It is not a plain file" : strerror(error); }

/* Gives memory for the caller to free, even on failure. It ends in a NUL. */
static int read_file(const char *path, size_t limit, char **bytes, size_t *size) {
    struct stat facts;
    if (stat(path, &facts) != 0) return errno;
    if (!S_ISREG(facts.st_mode)) return NOT_A_FILE; /* opening a pipe would wait */
    FILE *file = fopen(path, "rbe");
    if (!file) return errno;
    int error = fstat(fileno(file), &facts) != 0 ? errno : (uint64_t)facts.st_size > limit ? EFBIG : 0;
    if (error == 0 && !(*bytes = (char *)calloc((size_t)facts.st_size + 1, 1))) error = ENOMEM;
    if (error == 0) *size = fread(*bytes, 1, (size_t)facts.st_size, file);
    if (error == 0 && ferror(file)) error = errno;
    fclose(file);
    return error;
}

/* A file being written beside the one that it will replace. */
typedef struct {
    char path[LONGEST_PATH], temporary[LONGEST_PATH + 64];
    FILE *file, *folder;
} taot_replacement;

/* Makes other writers, in any process, wait their turn. Where the file system has no such locks, or some other program
 * keeps the folder locked, it goes on without: the file is still whole, but the last writer wins. */
static int begin_replacement(taot_replacement *self, const char *path) {
    char *folder = self->temporary, *slash;
    self->file = self->folder = NULL;
    if (strlen(path) >= LONGEST_PATH) return ENAMETOOLONG;
    if (!realpath(path, self->path)) strcpy(self->path, path); /* a link stays, and its target is replaced */
    strcpy(folder, self->path);
    strcpy((slash = strrchr(folder, '/')) ? slash + 1 : folder, ".");
    if (!(self->folder = fopen(folder, "re"))) return 0;
    for (int waited = 0; waited < LOCK_PATIENCE_MS; waited += 2) {
        if (flock(fileno(self->folder), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
        poll(NULL, 0, 2);
    }
    return 0;
}

static int open_replacement(taot_replacement *self) {
    struct stat old;
    for (unsigned attempt = 0; !self->file; attempt++) {
        snprintf(self->temporary, sizeof self->temporary, "%s.%ld.%u.tmp", self->path, (long)getpid(), attempt);
        if (!(self->file = fopen(self->temporary, "wbxe")) && errno != EEXIST) return errno;
    }
    if (stat(self->path, &old) == 0) chmod(self->temporary, old.st_mode & 0777);
    return 0;
}

/* Puts the new file in place if `keep`, and if all of it reached the disk. */
static int end_replacement(taot_replacement *self, bool keep) {
    int error = 0;
    if (self->file) {
        if (keep && (fflush(self->file) != 0 || ferror(self->file) || fsync(fileno(self->file)) != 0)) error = errno;
        if (fclose(self->file) != 0 && error == 0) error = errno;
        if (keep && error == 0 && rename(self->temporary, self->path) != 0) error = errno;
        if (!keep || error != 0) remove(self->temporary);
    }
    if (self->folder) {
        flock(fileno(self->folder), LOCK_UN); /* a child of fork may have it open too */
        fclose(self->folder);
    }
    return error;
}
