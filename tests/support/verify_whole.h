#ifndef CKPT_TESTS_VERIFY_WHOLE_H
#define CKPT_TESTS_VERIFY_WHOLE_H

#include "ckpt_tools.h"

/* Verifies the records, then every step, highest first. Gives the first damage, or else the first
 * other failure. */
ckpt_status verify_whole(ckpt_container *c, const ckpt_verify_hooks *hooks);

#endif
