/* The calls of scr.h as Fortran subroutines. The length of each string follows the arguments; read
 * as an int, it suits compilers that pass either an int or a size_t. */
#include "scr.h"
#include "world.h"

#include <stdlib.h>

/* Declares and defines an exported subroutine. */
#define SUBROUTINE(name, ...)                                                                      \
    CKPT_API void name##_(__VA_ARGS__);                                                            \
    void name##_(__VA_ARGS__)

/* The caller frees the result. */
static char *from_fortran(const char *text, int length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return ckpt__scr_allocated(strndup(length > 0 ? text : "", length > 0 ? (size_t)length : 0));
}

/* Gives 1 if the text had to be cut. */
static int to_fortran(const char *text, char *out, int length) {
    size_t room = length > 0 ? (size_t)length : 0, size = strnlen(text, room);
    memset(mempcpy(out, text, size), ' ', room - size);
    return text[size] != '\0';
}

static int call_with_name(int (*call)(const char *), const char *name, int length) {
    char *text = from_fortran(name, length);
    int result = call(text);
    free(text);
    return result;
}

SUBROUTINE(scr_init, int *ierr) {
    *ierr = SCR_Init();
}

SUBROUTINE(scr_finalize, int *ierr) {
    *ierr = SCR_Finalize();
}

SUBROUTINE(scr_config, const char *config, char *value, int *ierr, int config_length,
           int value_length) {
    char *text = from_fortran(config, config_length), *answer = (char *)SCR_Config(text);
    *ierr = answer ? to_fortran(answer, value, value_length) : 1;
    free(answer);
    free(text);
}

SUBROUTINE(scr_route_file, const char *name, char *file, int *ierr, int name_length,
           int file_length) {
    char *text = from_fortran(name, name_length), path[SCR_MAX_FILENAME] = "";
    *ierr = SCR_Route_file(text, path);
    if (*path) *ierr |= to_fortran(path, file, file_length);
    free(text);
}

SUBROUTINE(scr_need_checkpoint, int *flag, int *ierr) {
    *ierr = SCR_Need_checkpoint(flag);
}

SUBROUTINE(scr_start_output, const char *name, const int *flags, int *ierr, int length) {
    char *text = from_fortran(name, length);
    *ierr = SCR_Start_output(text, *flags);
    free(text);
}

SUBROUTINE(scr_complete_output, const int *valid, int *ierr) {
    *ierr = SCR_Complete_output(*valid);
}

SUBROUTINE(scr_start_checkpoint, int *ierr) {
    *ierr = SCR_Start_checkpoint();
}

SUBROUTINE(scr_complete_checkpoint, const int *valid, int *ierr) {
    *ierr = SCR_Complete_checkpoint(*valid);
}

SUBROUTINE(scr_should_exit, int *flag, int *ierr) {
    *ierr = SCR_Should_exit(flag);
}

SUBROUTINE(scr_have_restart, int *flag, char *name, int *ierr, int length) {
    char offered[SCR_MAX_FILENAME] = "";
    *ierr = SCR_Have_restart(flag, offered);
    if (*flag) *ierr |= to_fortran(offered, name, length);
}

SUBROUTINE(scr_start_restart, char *name, int *ierr, int length) {
    char offered[SCR_MAX_FILENAME] = "";
    *ierr = SCR_Start_restart(offered);
    if (*ierr == SCR_SUCCESS) *ierr = to_fortran(offered, name, length);
}

SUBROUTINE(scr_complete_restart, const int *valid, int *ierr) {
    *ierr = SCR_Complete_restart(*valid);
}

SUBROUTINE(scr_current, const char *name, int *ierr, int length) {
    *ierr = call_with_name(SCR_Current, name, length);
}

SUBROUTINE(scr_drop, const char *name, int *ierr, int length) {
    *ierr = call_with_name(SCR_Drop, name, length);
}

SUBROUTINE(scr_delete, const char *name, int *ierr, int length) {
    *ierr = call_with_name(SCR_Delete, name, length);
}

SUBROUTINE(scr_bcast_file, const char *name, int *ierr, int length) {
    *ierr = call_with_name(SCR_Bcast_file, name, length);
}

SUBROUTINE(scr_restart_ranks, int *ranks, int *ierr) {
    *ierr = SCR_Restart_ranks(ranks);
}

SUBROUTINE(scr_restart_file_count, int *count, int *ierr) {
    *ierr = SCR_Restart_file_count(count);
}

/* `index` counts from 1. */
SUBROUTINE(scr_restart_file, const int *index, char *name, int *writer, int *ierr, int length) {
    char file[SCR_MAX_FILENAME] = "";
    *ierr = SCR_Restart_file(*index > 0 ? *index - 1 : -1, file, writer);
    if (*ierr == SCR_SUCCESS) *ierr = to_fortran(file, name, length);
}
