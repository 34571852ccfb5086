/* Verification beyond what ckpt_tools.h offers. */
#ifndef CKPT_VERIFY_H
#define CKPT_VERIFY_H

#include "ckpt_tools.h"
#include "util/table.h"

/* As ckpt_verify_step(), for a step that is open, whether or not a catalog lists it. */
ckpt_status ckpt__verify_reader(ckpt_reader *r, const ckpt_verify_hooks *hooks);

#endif
