title: Prioritised replay
paper: Schaul et al. 2016
source:
  priority: error
without:
  priorities:
    priority: none
