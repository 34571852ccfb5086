// Writes a step, verifies it and prints its files, from C++ and without MPI.
#include <ckpt_tools.h>

#include <iostream>
#include <string>

static ckpt_status print_file(void *reader, const ckpt_entry *entry) {
    std::string bytes(entry->size, '\0');
    ckpt_status status =
        ckpt_read_file(static_cast<ckpt_reader *>(reader), entry->name, 0, bytes.size(), &bytes[0]);
    std::cout << entry->name << ": " << bytes << '\n';
    return status;
}

int main() {
    ckpt_container *c = nullptr;
    ckpt_writer *w = nullptr;
    ckpt_reader *r = nullptr;
    bool done = ckpt_open_serial("run.ckpt", CKPT_OVERWRITE, nullptr, &c) == CKPT_OK &&
                ckpt_begin(c, 1, nullptr, CKPT_CHECKPOINT, &w) == CKPT_OK &&
                ckpt_put_file(w, "greeting", "hello", 5, 0) == CKPT_OK &&
                ckpt_commit(w, true) == CKPT_OK && ckpt_verify_step(c, 1, nullptr) == CKPT_OK &&
                ckpt_select(c, 1, &r) == CKPT_OK &&
                ckpt_each_entry(r, nullptr, print_file, r) == CKPT_OK &&
                ckpt_finish(r, true) == CKPT_OK && ckpt_close(c) == CKPT_OK;
    return done ? 0 : 1;
}
