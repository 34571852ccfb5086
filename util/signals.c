#include "signals.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The others cannot be caught, report faults, or come in the ordinary course of a program. */
static const struct {
    const char *name;
    int number;
} known[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"TERM", SIGTERM},
             {"INT", SIGINT},   {"HUP", SIGHUP},   {"QUIT", SIGQUIT},
             {"ALRM", SIGALRM}, {"XCPU", SIGXCPU}, {"URG", SIGURG}};

enum { KNOWN = sizeof known / sizeof *known, SIGNALS = 64 };

static struct {
    atomic_uint arrivals; /* all that the handler touches */
    unsigned listeners;
    struct sigaction displaced;
} signals[SIGNALS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static bool is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

/* Gives 0 for a signal that is not known. */
static int number_of(const char *text, size_t length) {
    size_t prefix = length > 3 && strncasecmp(text, "SIG", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < KNOWN; i++) {
        char digits[12];
        (void)snprintf(digits, sizeof digits, "%d", known[i].number);
        if (is_word(text + prefix, length - prefix, known[i].name) || is_word(text, length, digits))
            return known[i].number;
    }
    return 0;
}

ckpt_status ckpt__parse_signals(const char *text, uint64_t *set) {
    *set = 0;
    if (strcasecmp(text, "none") == 0) return CKPT_OK;
    do {
        size_t length = strcspn(text, ",");
        int number = number_of(text, length);
        if (number == 0)
            return CKPT_FAIL(CKPT_EARG, "the value must be none, or some of USR1, USR2, TERM, INT, "
                                        "HUP, QUIT, ALRM, XCPU and URG with commas between them");
        *set |= UINT64_C(1) << number;
        text += length;
    } while (*text++ == ',');
    return CKPT_OK;
}

static void note_arrival(int number) {
    signals[number].arrivals++;
}

static unsigned count_arrivals(uint64_t set) {
    unsigned count = 0;
    for (size_t i = 0; i < KNOWN; i++)
        if (set >> known[i].number & 1) count += signals[known[i].number].arrivals;
    return count;
}

ckpt_listener ckpt__listen(uint64_t set) {
    ckpt_listener listener = {set, count_arrivals(set)};
    /* The program's own system calls should not fail because of a signal that is ours. */
    struct sigaction ours = {.sa_handler = note_arrival, .sa_flags = SA_RESTART};
    pthread_mutex_lock(&mutex);
    for (int number = 1; number < SIGNALS; number++)
        if (set >> number & 1 && signals[number].listeners++ == 0)
            (void)sigaction(number, &ours, &signals[number].displaced);
    pthread_mutex_unlock(&mutex);
    return listener;
}

bool ckpt__has_heard(const ckpt_listener *listener) {
    return count_arrivals(listener->set) != listener->before;
}

void ckpt__stop_listening(ckpt_listener *listener) {
    pthread_mutex_lock(&mutex);
    for (int number = 1; number < SIGNALS; number++) {
        struct sigaction present;
        /* A handler that the program has installed meanwhile stays. */
        if (listener->set >> number & 1 && --signals[number].listeners == 0 &&
            sigaction(number, NULL, &present) == 0 && present.sa_handler == note_arrival)
            (void)sigaction(number, &signals[number].displaced, NULL);
    }
    pthread_mutex_unlock(&mutex);
    *listener = (ckpt_listener){0};
}
