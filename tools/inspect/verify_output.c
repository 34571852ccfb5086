#include "verify_output.h"

#include "describe.h"
#include "tools/common/text.h"

#include <inttypes.h>

static const char *const outcome_names[OUTCOMES] = {"sound",     "repairable", "damaged",
                                                    "unchecked", "removed",    "local"};

inspect_output inspect_output_begin(bool json) {
    if (json) printf("{\"findings\": ");
    return (inspect_output){.json = json};
}

static json_t *optional_number(bool exists, int64_t number) {
    return exists ? json_integer(number) : json_null();
}

void inspect_output_finding(inspect_output *out, const ckpt_step *step,
                            const ckpt_finding *finding) {
    if (out->json) {
        json_t *value = json_pack(
            "{so so so sb}", "step", optional_number(step, step ? step->number : 0), "entry",
            finding->entry ? cli_json_text(finding->entry) : json_null(), "message",
            cli_json_text(finding->message), "repairable", finding->repairable);
        ckpt__remember(&out->failure, cli_json_add(&out->array, value));
        return;
    }
    if (step)
        printf("step %" PRId64 ": ", step->number);
    else
        printf("container: ");
    if (finding->entry) {
        inspect_print_name(finding->entry);
        printf(": ");
    }
    inspect_print_name(finding->message);
    putchar('\n');
}

void inspect_output_step(const inspect_output *out, const inspect_checked_step *checked) {
    if (out->json) return;
    const ckpt_step *step = &checked->step;
    cli_short entries = cli_count(step->entries, "entry", "entries");
    inspect_print_step_name(step->number, step->label);
    if (checked->outcome == OUTCOME_SOUND)
        printf(": sound (%s, %s)%s\n", entries.text, cli_size(step->bytes).text,
               step->flags & CKPT_FAILED ? ", but marked as failed" : "");
    else if (checked->outcome == OUTCOME_REPAIRABLE)
        printf(": REPAIRABLE: damaged, but nothing is lost (%s, %s)\n", entries.text,
               cli_size(step->bytes).text);
    else if (checked->outcome == OUTCOME_REMOVED)
        puts(": removed by a writer meanwhile");
    else if (checked->outcome == OUTCOME_LOCAL)
        puts(": only on the nodes, so its data was not checked");
    else if (checked->outcome == OUTCOME_UNCHECKED)
        puts(": COULD NOT BE CHECKED");
    else if (checked->lost_index)
        puts(": DAMAGED: its index or record is lost");
    else if (checked->lost_subfile)
        puts(": DAMAGED: a subfile is missing or short");
    else
        printf(": DAMAGED: %" PRIu64 " of %s lost, %" PRIu64 " sound\n", checked->lost_entries,
               entries.text, step->entries - checked->lost_entries);
    (void)fflush(stdout);
}

static void print_advice(void *any, const char *purpose, const char *command) {
    printf("%sTo %s:\n    %s\n", *(bool *)any ? "" : "\n", purpose, command);
    *(bool *)any = true;
}

static void print_conclusion(const inspect_verdict *verdict) {
    size_t count = CKPT_COUNT(inspect_checked_step, verdict->steps);
    printf("\n%s: ", CLI_ESCAPED(verdict->path));
    if (!verdict->opens) printf("cannot be opened as it is; ");
    if (verdict->opens && verdict->records == OUTCOME_DAMAGED)
        printf("its own records are damaged; ");
    printf("%s checked", cli_count(count, "step", "steps").text);
    for (int outcome = 0; outcome < OUTCOMES; outcome++)
        if (verdict->counts[outcome] > 0)
            printf(", %zu %s", verdict->counts[outcome], outcome_names[outcome]);
    printf("\nNewest sound checkpoint%s: ", verdict->is_complete ? "" : " among these");
    const ckpt_step *sound = inspect_newest_sound(verdict);
    if (sound)
        inspect_print_step_name(sound->number, sound->label);
    else
        printf("none");
    putchar('\n');
    if (verdict->has_pending)
        printf("Step %" PRId64 " of an unfinished background commit is whole; the next writer to "
               "open the container commits it.\n",
               verdict->pending);
    inspect_each_advice(verdict, print_advice, &(bool){false});
}

static void add_advice(void *context, const char *purpose, const char *command) {
    inspect_output *out = context;
    json_t *value = json_pack("{ss so}", "purpose", purpose, "command", cli_json_text(command));
    ckpt__remember(&out->failure, cli_json_add(&out->array, value));
}

/* Ends the array that is being printed, and starts the next member. */
static void next_member(inspect_output *out, const char *key) {
    cli_json_end(&out->array);
    printf(",\"%s\": ", key);
}

static void print_optional(const char *key, bool exists, int64_t number) {
    if (exists)
        printf(",\"%s\": %" PRId64 "\n", key, number);
    else
        printf(",\"%s\": null\n", key);
}

static void print_json_conclusion(inspect_output *out, const inspect_verdict *verdict) {
    next_member(out, "steps");
    for (size_t i = 0; i < CKPT_COUNT(inspect_checked_step, verdict->steps); i++) {
        const inspect_checked_step *checked = &CKPT_ITEMS(inspect_checked_step, verdict->steps)[i];
        json_t *value =
            json_pack("{sI so ss}", "number", (json_int_t)checked->step.number, "label",
                      cli_json_text(checked->step.label), "state", outcome_names[checked->outcome]);
        ckpt__remember(&out->failure, cli_json_add(&out->array, value));
    }
    next_member(out, "advice");
    inspect_each_advice(verdict, add_advice, out);
    next_member(out, "state");
    printf("\"%s\"\n", outcome_names[inspect_overall(verdict)]);
    const ckpt_step *sound = inspect_newest_sound(verdict);
    print_optional("newest_sound_checkpoint", sound, sound ? sound->number : 0);
    print_optional("pending", verdict->has_pending, verdict->pending);
    puts("}");
}

ckpt_status inspect_output_end(inspect_output *out, const inspect_verdict *verdict) {
    if (out->json)
        print_json_conclusion(out, verdict);
    else
        print_conclusion(verdict);
    return ckpt__recall(&out->failure);
}
