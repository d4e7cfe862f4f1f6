/* A random walk of a million steps: `walk SEED` writes path.txt and prints where it ended. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    FILE *path = fopen("path.txt", "w");
    if (count != 2 || !path) return 2;
    srand(atoi(arguments[1]));
    long place = 0;
    for (int step = 1; step <= 1000000; step++) {
        place += rand() % 2 ? 1 : -1;
        if (step % 1000 == 0) fprintf(path, "%ld\n", place);
    }
    printf("{\"end\": %ld}\n", place);
    return fclose(path);
}
