#include "permissions.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* POSIX lists, and those that an NFS 4 client shows. */
static const char *const list_names[] = {"system.posix_acl_access", "system.nfs4_acl"};

static bool means_absent(int errnum) {
    return errnum == ENODATA || errnum == ENOTSUP;
}

/* If `from` has no list, `to` loses any that it got from its directory. */
static bool copy_list(int from, int to, const char *name) {
    char list[XATTR_SIZE_MAX];
    ssize_t size = fgetxattr(from, name, list, sizeof list);
    if (size >= 0) return fsetxattr(to, name, list, (size_t)size, 0) == 0;
    return means_absent(errno) && (fgetxattr(to, name, NULL, 0) < 0 || fremovexattr(to, name) == 0);
}

ckpt_status ckpt__copy_permissions(int from, int to, bool any_owner) {
    struct stat old, new;
    if (fstat(from, &old) != 0 || fstat(to, &new) != 0)
        return ckpt__fail_errno(errno, "cannot get the file's permissions");
    bool same_group = (old.st_uid == new.st_uid &&old.st_gid == new.st_gid) ||
                      fchown(to, old.st_uid, old.st_gid) == 0;
    if (!same_group && !any_owner)
        return ckpt__fail_errno(errno,
                                "cannot keep the file's owner %lu and group %lu; run this as that "
                                "user, or use `ckpt-edit copy`",
                                (unsigned long)old.st_uid, (unsigned long)old.st_gid);
    same_group = same_group || fchown(to, (uid_t)-1, old.st_gid) == 0;
    /* The old group's members now count as others. */
    if (!same_group) old.st_mode &= ~(mode_t)(S_IRWXG | S_IRWXO) | (old.st_mode & S_IRWXG) >> 3;
    if (old.st_mode != new.st_mode && fchmod(to, old.st_mode & 07777) != 0 &&
        !(any_owner && errno == EPERM))
        return ckpt__fail_errno(errno, "cannot keep the file's permissions");
    for (size_t i = 0; same_group && i < sizeof list_names / sizeof *list_names; i++)
        if (!copy_list(from, to, list_names[i]))
            return ckpt__fail_errno(errno, "cannot keep the file's access control list");
    return CKPT_OK;
}
