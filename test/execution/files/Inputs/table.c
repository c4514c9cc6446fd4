double table[2] = {0, 0.5};

static double entry(int material) { return table[material]; }
double lookup_in_c(int material) { return entry(material); }
