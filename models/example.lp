\ rulehide: keepN is 1 when row N stays. A row with no variable must stay.
\ hide "A1=1 & A3=1 -> C=0"
\ lost0 "A1=0 -> C=1"
\ lost1 "A3=0 -> C=1"
\ lost2 "A2=0 & A3=1 -> C=0"
\ ghost3 "A1=1 -> C=0"
\ ghost4 "A1=1 -> C=1"
\ ghost5 "A2=0 -> C=0"
\ ghost6 "A2=0 -> C=1"
\ ghost7 "A2=1 -> C=1"
\ ghost8 "A3=1 -> C=0"
\ ghost9 "A3=1 -> C=1"
\ ghost10 "A1=1 & A2=0 -> C=0"
\ File written by HiGHS .lp file handler
min
 obj: +1 lost0 +1 lost1 +1 lost2 +1 ghost3 +1 ghost4 +1 ghost5 +1 ghost6 +1 ghost7 +1 ghost8 +1 ghost9 +1 ghost10 
st
 c1: +1 keep5 +1 keep9 +1 keep4 +1 keep6 +1 keep8 +1 keep1 +1 keep3 +1 keep7 +1 keep10 +1 keep2 +1 removed = +10
 c2: -1 removed >= -9
 c3: -1 keep1 -1 keep3 -1 keep2 +1 support0 = +0
 c4: -1 support0 >= -1
 c5: -1 keep5 -1 keep9 -1 keep4 -1 keep6 +1 support1 = +0
 c6: -2 holds0 +1 support1 >= +0
 c7: +1 holds0 +1 lost0 >= +1
 c8: -1 keep5 -1 keep9 -1 keep8 -1 keep7 -1 keep10 +1 support2 = +0
 c9: -2 holds1 +1 support2 >= +0
 c10: +1 holds1 +1 lost1 >= +1
 c11: -1 keep1 -1 keep3 +1 support3 = +0
 c12: -2 holds2 +1 support3 >= +0
 c13: +1 holds2 +1 lost2 >= +1
 c14: -1 keep1 -1 keep3 +1 support4 = +0
 c15: -1 keep5 -1 keep8 +1 opponents5 = +0
 c16: +3 holds3 -1 support4 +9 opponents5 >= +1
 c17: +1 lost2 -1 holds3 >= +0
 c18: -1 keep1 -1 keep3 -1 keep2 +1 support6 = +0
 c19: -1 keep4 -1 keep6 +1 opponents7 = +0
 c20: +4 holds4 -1 support6 +9 opponents7 >= +1
 c21: +1 lost2 -1 holds4 >= +0
 c22: -1 keep1 -1 keep3 -1 keep2 +1 support8 = +0
 c23: +2 holds5 -1 support8 >= -1
 c24: -1 keep8 -1 keep7 -1 keep10 +1 opponents9 = +0
 c25: -1 support8 +4 holds6 +9 opponents9 >= +1
 c26: -1 holds5 -1 holds6 +1 ghost3 >= -1
 c27: -1 keep8 -1 keep7 -1 keep10 +1 support10 = +0
 c28: +2 holds7 -1 support10 >= -1
 c29: -1 keep1 -1 keep3 -1 keep2 +1 opponents11 = +0
 c30: -1 support10 +4 holds8 +9 opponents11 >= +1
 c31: -1 holds7 -1 holds8 +1 ghost4 >= -1
 c32: -1 support4 +1 holds9 >= -1
 c33: -1 holds3 -1 holds9 +1 ghost5 >= -1
 c34: -1 keep5 -1 keep8 +1 support12 = +0
 c35: +1 holds10 -1 support12 >= -1
 c36: -1 keep1 -1 keep3 +1 opponents13 = +0
 c37: -1 support12 +3 holds11 +9 opponents13 >= +1
 c38: -1 holds10 -1 holds11 +1 ghost6 >= -1
 c39: -1 keep9 -1 keep4 -1 keep6 -1 keep7 -1 keep10 +1 support14 = +0
 c40: +4 holds12 -1 support14 >= -1
 c41: -1 keep2 +1 opponents15 = +0
 c42: -1 support14 +6 holds13 +9 opponents15 >= +1
 c43: -1 holds12 -1 holds13 +1 ghost7 >= -1
 c44: -1 support6 +2 holds14 >= -1
 c45: -1 holds4 -1 holds14 +1 ghost8 >= -1
 c46: -1 keep4 -1 keep6 +1 support16 = +0
 c47: +1 holds15 -1 support16 >= -1
 c48: -1 keep1 -1 keep3 -1 keep2 +1 opponents17 = +0
 c49: -1 support16 +3 holds16 +9 opponents17 >= +1
 c50: -1 holds15 -1 holds16 +1 ghost9 >= -1
 c51: -1 keep1 -1 keep3 +1 support18 = +0
 c52: +1 holds17 -1 support18 >= -1
 c53: -1 keep8 +1 opponents19 = +0
 c54: -1 support18 +3 holds18 +9 opponents19 >= +1
 c55: +1 support8 -27 holds6 -9 opponents9 >= -27
 c56: -18 holds3 +1 support4 -9 opponents5 >= -18
 c57: +1 holds3 +1 holds6 -1 holds17 -1 holds18 +1 ghost10 >= -1
bounds
 keep5 <= 1
 keep9 <= 1
 keep4 <= 1
 keep6 <= 1
 keep8 <= 1
 keep1 <= 1
 keep3 <= 1
 keep7 <= 1
 keep10 <= 1
 keep2 <= 1
 removed <= 10
 support0 <= 3
 holds0 <= 1
 support1 <= 4
 lost0 <= 1
 holds1 <= 1
 support2 <= 5
 lost1 <= 1
 holds2 <= 1
 support3 <= 2
 lost2 <= 1
 holds3 <= 1
 support4 <= 2
 opponents5 <= 2
 holds4 <= 1
 support6 <= 3
 opponents7 <= 2
 holds5 <= 1
 support8 <= 3
 holds6 <= 1
 opponents9 <= 3
 ghost3 <= 1
 holds7 <= 1
 support10 <= 3
 holds8 <= 1
 opponents11 <= 3
 ghost4 <= 1
 holds9 <= 1
 ghost5 <= 1
 holds10 <= 1
 support12 <= 2
 holds11 <= 1
 opponents13 <= 2
 ghost6 <= 1
 holds12 <= 1
 support14 <= 5
 holds13 <= 1
 opponents15 <= 1
 ghost7 <= 1
 holds14 <= 1
 ghost8 <= 1
 holds15 <= 1
 support16 <= 2
 holds16 <= 1
 opponents17 <= 3
 ghost9 <= 1
 holds17 <= 1
 support18 <= 2
 holds18 <= 1
 opponents19 <= 1
 ghost10 <= 1
bin
 keep5
 keep9
 keep4
 keep6
 keep8
 keep1
 keep3
 keep7
 keep10
 keep2
 holds0
 lost0
 holds1
 lost1
 holds2
 lost2
 holds3
 holds4
 holds5
 holds6
 ghost3
 holds7
 holds8
 ghost4
 holds9
 ghost5
 holds10
 holds11
 ghost6
 holds12
 holds13
 ghost7
 holds14
 ghost8
 holds15
 holds16
 ghost9
 holds17
 holds18
 ghost10
gen
 removed
semi
end
