bool print_both();

int main() { return print_both() ? 0 : 1; }
