// Asks gpuimg, outside the container, for what is written in Python. service.py describes the messages.

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "simulator.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *answers;
static bool has_tried;

// The first message brings the file of the card's memory, and its address here.
static bool introduce(int connection) {
    char *address = whole_memory();
    int file = memory_file();
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&address, sizeof address},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &file, sizeof file);
    return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof address;
}

static FILE *open_connection(void) {
    // A socket's address is too short for some paths, so the folder goes by its number.
    int folder = open(settings.folder, O_RDONLY | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", folder);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_open = connect(connection, &address, sizeof address) == 0 && introduce(connection);
    close(folder);
    if (is_open) return fdopen(connection, "r");
    close(connection);
    return NULL;
}

static bool send_all(const char *content, size_t size) {
    while (size) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(fileno(answers), content, size, MSG_NOSIGNAL));
        if (sent < 0) return false;
        content += sent;
        size -= sent;
    }
    return true;
}

// The line without its end, or NULL. Python's signal handlers interrupt a read.
static char *read_answer(void) {
    char *line = NULL;
    size_t room = 0;
    ssize_t length;
    do {
        clearerr(answers);
        errno = 0;
        length = getline(&line, &room, answers);
    } while (length < 0 && errno == EINTR);
    if (length > 1) return line[length - 1] = '\0', line;
    free(line);
    return NULL;
}

char *gpuimg_ask(const char *function, const char *arguments, const void *content, size_t size) {
    if (is_forked) return NULL;
    char *request = text("%s %zu %s\n", function, size, arguments), *answer = NULL;
    pthread_mutex_lock(&lock);
    if (!has_tried) answers = open_connection();
    has_tried = true;
    if (answers && send_all(request, strlen(request)) && send_all(content, size)) answer = read_answer();
    pthread_mutex_unlock(&lock);
    free(request);
    if (!answer) answer = strdup("-anything without a connection to gpuimg");

    char sign = *answer;
    memmove(answer, answer + 1, strlen(answer));
    if (sign == '+') return answer;
    // After something uncomputed, a call's arguments may be anything.
    if (sign == '!' && !is_anything_uncomputed()) {
        fprintf(stderr, "gpuimg's simulated card refused %s.\n", answer);
        record((struct event){.kind = "bad-call", .detail = answer});
        free(answer);
        return strdup("refused");
    }
    if (sign == '?') record((struct event){.kind = "broken", .detail = answer});
    gpuimg_cannot_compute(answer);
    free(answer);
    return NULL;
}
