/* The read engine. Every read of payload goes through it: gets, routed files, broadcasts, the
 * tools' immediate reads, the check of a pending step, and verification. */
#ifndef CKPT_FETCH_H
#define CKPT_FETCH_H

#include "loader.h"
#include "src/comm/group.h"
#include "want.h"

/* Satisfies the wants of every rank of `g`, and sorts them. Each chunk leaves storage once, with
 * its neighbours, and is read ahead. */
ckpt_agreed ckpt__fetch(ckpt_loader *l, ckpt_group *g, ckpt_wants *wants, ckpt_status status);

#endif
