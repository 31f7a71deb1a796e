// The driver's compiler. A real ptxas does its work, and the driver's version limits the PTX that it takes.

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "simulator.h"

#define PTXAS_FAILED 255

enum outcome { ACCEPTED, REJECTED, OUT_OF_TIME, NOT_RUN };

struct header {
    int version;       // 85 for 8.5
    char target[16];   // as in sm_90a
    char kernel[201];  // the first
};

// Each directive is read from the start of a line, since comments hold the same words.
static struct header read_header(const char *ptx) {
    struct header header = {0};
    for (const char *next = ptx; *next && !*header.kernel;) {
        char line[300];
        size_t length = strcspn(next, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, next);
        next += length + (next[length] == '\n');
        int major, minor;
        if (sscanf(line, " .version %d.%d", &major, &minor) == 2) header.version = 10 * major + minor;
        sscanf(line, " .target %15[a-z0-9_]", header.target);
        const char *entry = strstr(line, ".entry ");
        if (entry) sscanf(entry, ".entry %200[A-Za-z0-9_$]", header.kernel);
    }
    return header;
}

// Keeps the start of what the pipe brings. False if the pipe is still open when the time is up.
static bool read_messages(int pipe, char *messages, size_t size) {
    double deadline = now() + settings.ptxas_seconds;
    while (now() < deadline) {
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, 100) <= 0) continue;
        char chunk[256];
        ssize_t count = read(pipe, chunk, sizeof chunk);
        if (count == 0) return true;
        size_t length = strlen(messages);
        if (count > 0) snprintf(messages + length, size - length, "%.*s", (int)count, chunk);
    }
    return false;
}

// As tmpfile, which would ignore TMPDIR.
static FILE *temporary_file(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/gpuimg-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) return NULL;
    unlink(path);
    return fdopen(file, "w+");
}

static bool lacked_resources(const char *messages) {
    return !*messages || strcasestr(messages, "memory allocation") || strcasestr(messages, "could not");
}

static enum outcome run_ptxas(const char *ptx, const char *architecture, char *messages, size_t size) {
    FILE *source = temporary_file();
    int output[2];
    if (!source || fputs(ptx, source) < 0 || fflush(source) || pipe2(output, O_CLOEXEC)) {
        snprintf(messages, size, "cannot write a temporary file: %s", strerror(errno));
        if (source) fclose(source);
        return NOT_RUN;
    }
    rewind(source);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, fileno(source), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&streams, output[1], STDERR_FILENO);
    const char *command[] = {settings.ptxas, "-w", "--gpu-name", architecture, "-o", "/dev/null", "/dev/stdin", NULL};
    pid_t child;
    int error = posix_spawn(&child, settings.ptxas, &streams, NULL, (char **)command, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&streams);
    fclose(source);
    close(output[1]);

    enum outcome outcome = NOT_RUN;
    if (error) {
        snprintf(messages, size, "cannot start ptxas: %s", strerror(error));
    } else {
        bool in_time = read_messages(output[0], messages, size);
        if (!in_time) kill(child, SIGKILL);
        int status;
        bool has_exited = TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFEXITED(status);
        if (!in_time)
            outcome = OUT_OF_TIME;
        else if (has_exited && WEXITSTATUS(status) == 0)
            outcome = ACCEPTED;
        else if (has_exited && WEXITSTATUS(status) == PTXAS_FAILED && !lacked_resources(messages))
            outcome = REJECTED;
    }
    close(output[0]);
    messages[strcspn(messages, "\n")] = '\0';
    return outcome;
}

// Our ptxas is one release. A driver may know a card or a PTX that it does not.
static bool is_beyond_ptxas(const char *message) {
    return strstr(message, "is not defined for option") || strstr(message, "Unsupported .version");
}

CUresult compile_ptx(const void *module, const char *kernel, const char *ptx) {
    struct header header = read_header(ptx);
    char detail[500];
    if (!kernel) kernel = header.kernel;
    struct event event = {.module = module, .kernel = kernel, .ptx_bytes = strlen(ptx), .detail = detail};
    if (header.version > settings.driver_ptx) {
        snprintf(detail, sizeof detail,
                 "CUDA_ERROR_UNSUPPORTED_PTX_VERSION: it is PTX %d.%d, and driver %s compiles up to %d.%d",
                 header.version / 10, header.version % 10, settings.driver, settings.driver_ptx / 10,
                 settings.driver_ptx % 10);
        event.kind = "refused";
        record(event);
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }

    // PTX for sm_90a compiles only under that very name.
    char architecture[16];
    int length = snprintf(architecture, sizeof architecture, "sm_%d", settings.capability);
    if (strncmp(header.target, architecture, length) == 0) strcpy(architecture, header.target);

    char message[400] = "";
    double started = now();
    enum outcome outcome = run_ptxas(ptx, architecture, message, sizeof message);
    event.seconds = now() - started;
    bool is_refused = outcome == REJECTED && !is_beyond_ptxas(message);
    snprintf(detail, sizeof detail, "%s%s", is_refused ? "CUDA_ERROR_INVALID_PTX: " : "", message);
    if (outcome == ACCEPTED)
        event.kind = "compiled";
    else if (outcome == OUT_OF_TIME)
        event.kind = "too-large";
    else if (outcome == NOT_RUN)
        event.kind = "no-compiler";
    else
        event.kind = is_refused ? "refused" : "unjudged";
    record(event);
    return is_refused ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}
