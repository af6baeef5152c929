"""Trains the hazard classifier: a BERT-BiLSTM teacher, distilled into the small student that is served."""
