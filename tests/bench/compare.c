/*
 * compare PATTERN FLOOR SPLITKQ SPLITKQ-IN-A-LIBRARY SPLITKQ-WITHOUT-OVERRIDES [OTHER]
 *
 * Runs each workload whose name contains PATTERN in each worker, in short interleaved rounds,
 * and prints a table of medians. Workers are separate programs, so that no library affects
 * another's figures, and are started afresh several times, so that no lucky layout does.
 */
#include "workload.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FLOOR, SPLITKQ, IN_LIBRARY, UNHOOKED, OTHER, CONTENDERS };
enum { STARTS = 5, ROUNDS = 9, SAMPLES = STARTS * ROUNDS };

static const double round_length = 3e6;

struct contender {
    const char *program;
    FILE *requests;
    FILE *answers;
    long steps;
    pid_t pid;
    bool failed;
    double samples[SAMPLES]; /* nanoseconds per step */
};

struct mean {
    double sum_of_logs;
    int count;
};

static void start(struct contender *contender, int workload)
{
    int requests[2];
    int answers[2];
    char argument[16];

    snprintf(argument, sizeof(argument), "%d", workload);
    if (pipe2(requests, O_CLOEXEC) < 0 || pipe2(answers, O_CLOEXEC) < 0 ||
        (contender->pid = fork()) < 0) {
        perror("compare");
        exit(1);
    }
    if (contender->pid == 0) {
        dup2(requests[0], STDIN_FILENO);
        dup2(answers[1], STDOUT_FILENO);
        execl(contender->program, contender->program, argument, (char *)NULL);
        _exit(1);
    }
    close(requests[0]);
    close(answers[1]);
    contender->requests = fdopen(requests[1], "w");
    contender->answers = fdopen(answers[0], "r");
}

static void stop(struct contender *contender)
{
    if (contender->pid == 0)
        return;
    fclose(contender->requests);
    fclose(contender->answers);
    waitpid(contender->pid, NULL, 0);
    contender->pid = 0;
}

/* Nanoseconds per step. */
static double run_round(struct contender *contender)
{
    char line[32];

    if (contender->failed)
        return NAN;
    fprintf(contender->requests, "%ld\n", contender->steps);
    fflush(contender->requests);
    contender->failed = fgets(line, sizeof(line), contender->answers) == NULL;
    return contender->failed ? NAN : strtod(line, NULL) / (double)contender->steps;
}

/* This is the warm-up too. */
static void choose_steps(struct contender *contender)
{
    contender->steps = 1;
    for (int i = 0; i < 4 && !contender->failed; i++) {
        double each = run_round(contender);
        contender->steps = each < round_length ? (long)(round_length / each) : 1;
    }
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Of the samples, or of their ratios to those of `base` in the same rounds. */
static double median(const struct contender *contender, const struct contender *base)
{
    double values[SAMPLES];

    if (contender->failed || (base != NULL && base->failed))
        return NAN;
    for (int i = 0; i < SAMPLES; i++)
        values[i] = contender->samples[i] / (base != NULL ? base->samples[i] : 1);
    qsort(values, SAMPLES, sizeof(values[0]), by_value);
    return values[SAMPLES / 2];
}

static void measure(struct contender *contenders, int workload)
{
    for (int i = 0; i < CONTENDERS; i++)
        contenders[i].failed = contenders[i].program == NULL;
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int i = 0; i < CONTENDERS && sample % ROUNDS == 0; i++) {
            stop(&contenders[i]);
            if (!contenders[i].failed)
                start(&contenders[i], workload);
            choose_steps(&contenders[i]);
        }
        for (int i = 0; i < CONTENDERS; i++) {
            struct contender *contender = &contenders[(i + sample) % CONTENDERS];
            contender->samples[sample] = run_round(contender);
        }
    }
    for (int i = 0; i < CONTENDERS; i++)
        stop(&contenders[i]);
}

static void print_cell(double value, int decimals)
{
    if (value > 0)
        printf(" %9.*f |", decimals, value);
    else
        printf(" %9s |", "-");
}

static void add_to_mean(struct mean *mean, double ratio)
{
    if (ratio > 0) {
        mean->sum_of_logs += log(ratio);
        mean->count++;
    }
}

static void print_mean(const struct mean *mean, const char *which)
{
    if (mean->count > 0)
        printf("The other library takes %.2f times as long as splitkq: geometric mean of %d %s.\n",
               exp(mean->sum_of_logs / mean->count), mean->count, which);
}

int main(int argc, char **argv)
{
    static struct contender contenders[CONTENDERS];
    struct mean core = {0};
    struct mean all = {0};
    int status = 0;

    for (int i = 0; i < CONTENDERS && i + 2 < argc; i++)
        contenders[i].program = argv[i + 2];
    if (contenders[UNHOOKED].program == NULL)
        return 2;
    signal(SIGPIPE, SIG_IGN);

    printf("Times are medians in ns, and the rest multiples of the floor. "
           "\"-\" is a wrong answer or none.\n\n");
    printf("| %-48s | %9s | %9s | %9s | %9s | %9s | %9s |\n|%s\n", "Workload", "Floor", "splitkq",
           "Multiple", "Library", "No hooks", "Other", "---|--:|--:|--:|--:|--:|--:|");
    for (int i = 0; i < workload_count; i++) {
        if (strstr(workloads[i].name, argv[1]) == NULL)
            continue;
        measure(contenders, i);
        printf("| %-48s |", workloads[i].name);
        print_cell(median(&contenders[FLOOR], NULL), 0);
        print_cell(median(&contenders[SPLITKQ], NULL), 0);
        print_cell(median(&contenders[SPLITKQ], &contenders[FLOOR]), 2);
        print_cell(median(&contenders[IN_LIBRARY], &contenders[FLOOR]), 2);
        print_cell(median(&contenders[UNHOOKED], &contenders[FLOOR]), 2);
        print_cell(median(&contenders[OTHER], &contenders[FLOOR]), 2);
        printf("\n");
        fflush(stdout);

        double advantage = median(&contenders[OTHER], &contenders[SPLITKQ]);
        add_to_mean(&all, advantage);
        if (workloads[i].is_core)
            add_to_mean(&core, advantage);
        /* Without a floor, the machine's limits were too low for the workload. */
        status |= contenders[SPLITKQ].failed && !contenders[FLOOR].failed;
    }
    printf("\n");
    print_mean(&core, "core workloads");
    print_mean(&all, "workloads in all");
    return status;
}
