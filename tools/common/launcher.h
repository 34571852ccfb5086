/* Finds from the environment whether a launcher, such as mpiexec, started this process. */
#ifndef CKPT_TOOLS_LAUNCHER_H
#define CKPT_TOOLS_LAUNCHER_H

#include <stdbool.h>

typedef struct {
    /* The variable that shows a launcher which may have started several processes; else NULL. */
    const char *variable;
    bool several; /* it has certainly started several */
} cli_launcher;

cli_launcher cli_find_launcher(void);

#endif
