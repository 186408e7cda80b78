/* Predicts one row of a table, given as pairs of a column's name and its cell.
 *
 *   ranvier export penguins.onnx --to c --out examples/c/model.c
 *   cc -O2 examples/c/predict.c -o predict -lm
 *   ./predict island Dream bill_length_mm 39.1 ...
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.c"

static void refuse(const char *column, const char *reason) {
    fprintf(stderr, "column '%s' %s\n", column, reason);
    exit(2);
}

static model_input read_cell(int position, const char *text) {
    char *end;
    model_input number;
    if (model_is_category[position]) return model_category(position, text);
    if (!*text) return NAN;
    number = (model_input)strtod(text, &end);
    if (*end || isinf(number)) refuse(model_input_names[position], "needs a number");
    return number;
}

int main(int argc, char **argv) {
    model_input input[MODEL_INPUTS];
    model_result results[MODEL_RESULTS];
    if (MODEL_STEPS > 1 || MODEL_HORIZON > 1) {
        fputs("this example takes a table model, not a forecaster\n", stderr);
        return 2;
    }
    for (int position = 0; position < MODEL_INPUTS; ++position) {
        int at = 1;
        while (at + 1 < argc && strcmp(argv[at], model_input_names[position])) at += 2;
        if (at + 1 >= argc) refuse(model_input_names[position], "is missing");
        input[position] = read_cell(position, argv[at + 1]);
    }
    model_predict(input, results);
#ifdef MODEL_HAS_LABEL
    puts(model_label(results));
#endif
    for (int at = 0; at < MODEL_RESULTS; ++at) {
        printf("%s = %.9g\n", model_result_names[at], (double)results[at]);
    }
    return 0;
}
