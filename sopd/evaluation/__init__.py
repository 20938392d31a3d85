"""The paper's Table 1: how well recognizers do on voices that the atlas has not heard."""
