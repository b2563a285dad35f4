train: images/train
val: images/train
names: [ant, bee]
