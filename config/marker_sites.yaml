# Where markers go on a person of 1.72 m, and what people call them.
#
# Each site is [segment, [x, y, z], looseness, labels]. The point is in the segment's frame on the right
# side, in metres; the left mirrors y. `looseness` is how far from it a marker may well be. `labels` is a
# pattern for a label in lower case, without its side, punctuation or a final number. Where two
# sites share a label, the motion decides between them.

centre:
  sacrum: [pelvis, [-0.14, 0, 0.09], 0.025, "v?sacr(al|um)?|sac|vsac|s|root|midpsis?|s2"]
  c7: [chest, [-0.075, 0, 0.10], 0.025, "c7|cv7|t1|tv1|tv2|t2|neck|backtop"]
  t8: [chest, [-0.125, 0, -0.13], 0.04, "tv?[4-9]|mai"]
  t10: [chest, [-0.12, 0, -0.18], 0.04, "tv?1[0-2]"]
  notch: [chest, [0.07, 0, 0.02], 0.025, "clav|ij|sjn|jn|manubrium|(jugular|sternal)notch"]
  sternum: [chest, [0.11, 0, -0.06], 0.05, "ster(num)?|chest"]
  xiphoid: [chest, [0.13, 0, -0.15], 0.04, "strn|px|xp|sxs|xiph(oid)?|xyph"]
  loin: [abdomen, [-0.09, 0, 0.06], 0.05, "lv[1-5]|lumbar|lowback"]
  crown: [head, [-0.08, 0, 0.13], 0.03, "tophead|headtop|vertex|ariel|thead"]
  forehead: [head, [0.015, 0, 0.06], 0.03, "fronthead|headfront|forehead|glabella|sgl"]
  occiput: [head, [-0.19, 0, 0.04], 0.03, "(rear|back)head|head(rear|back)"]

sided:
  asis: [pelvis, [0.07, -0.125, 0.08], 0.02, "asis?|e?ias"]
  psis: [pelvis, [-0.13, -0.05, 0.10], 0.02, "psis?|e?ips"]
  front_waist: [pelvis, [0.085, -0.125, 0.09], 0.035, "fwt|waistfront|frontwaist"]
  back_waist: [pelvis, [-0.13, -0.08, 0.11], 0.035, "bwt|waistback|backwaist"]
  crest: [pelvis, [-0.02, -0.16, 0.13], 0.03, "i(liac)?crest|ic|ict|ilcr|mwt"]
  back: [chest, [-0.125, -0.09, -0.06], 0.05, "ba[ck]|back|offset"]
  breast: [chest, [0.10, -0.07, -0.04], 0.05, "chest|pec"]
  temple: [head, [-0.015, -0.065, 0.055], 0.025, "fhd|temple|headfront|fronthead|ah"]
  back_of_head: [head, [-0.16, -0.06, 0.04], 0.025, "bhd|headback|backhead|ph"]
  ear: [head, [-0.085, -0.085, 0.0], 0.03, "ear|headside"]
  acromion: [shoulder, [-0.01, -0.005, 0.06], 0.02, "sho|should|shoulder(top)?|acr(o|om[iy](on|um|o|al))?|ac|cajs?|sae"]
  shoulder_blade: [shoulder, [-0.04, -0.07, 0.02], 0.04, "angulusacromi(o|alis)|aa|saa|shoulderback|bsh"]
  shoulder_front: [shoulder, [-0.02, 0.06, 0.01], 0.04, "shoulderfront|fsh"]
  deltoid: [upper_arm, [0.06, 0, 0.055], 0.04, "delt(oid)?|headhum|uarmhigh"]
  upper_arm: [upper_arm, [0.17, -0.01, 0.05], 0.05, "upa"]
  biceps: [upper_arm, [0.17, 0.05, 0.01], 0.05, "biceps?"]
  triceps: [upper_arm, [0.17, -0.05, 0.0], 0.05, "triceps?"]
  outer_elbow: [upper_arm, [0.29, -0.005, 0.045], 0.015, "elb(ow)?(lat(eral)?|out|l)?|lat(eral)?(elbow|epi(condyle)?)|epilat|lel|hle|humerusepicondyle"]
  inner_elbow: [upper_arm, [0.29, -0.005, -0.05], 0.015, "elb(ow)?(med(ial)?|in|m)|med(ial)?(elbow|epi(condyle)?)|epimed|mel[b]?|hme|iel"]
  olecranon: [elbow, [0.02, -0.04, 0], 0.02, "olecran(on|e)|uoa"]
  forearm: [forearm, [0.12, 0, 0.04], 0.05, "frm|fra|fasuperior"]
  upper_forearm: [elbow, [0.08, 0, 0.04], 0.05, "frm|fra"]
  inner_forearm: [forearm, [0.14, 0.035, -0.015], 0.05, "forearmfront"]
  outer_forearm: [forearm, [0.14, -0.04, 0], 0.05, "forearmback"]
  radius: [forearm, [0.245, 0.045, 0.015], 0.025, "wra|wrist(lat(eral)?|rad(ius|ial)?|in)|(fa)?radius|radi(al|us)styloid|rsp|iwr|wrr"]
  ulna: [forearm, [0.245, -0.045, 0.015], 0.025, "wrb|wrist(med(ial)?|uln(ar?)?|out)|(fa)?ulna|ulnar?styloid|usp|owr|wru"]
  wrist: [forearm, [0.25, 0, 0.03], 0.02, "wri(st)?"]
  knuckle: [hand, [0.08, 0.005, 0.03], 0.02, "fin(ger)?|hm3"]
  index_knuckle: [hand, [0.08, 0.03, 0.025], 0.02, "d2m|hm2|mcp?2|handin|ihand|thumb|thm"]
  little_knuckle: [hand, [0.07, -0.035, 0.025], 0.02, "d5m|hm5|mcp?5|handout|ohand|pinky"]
  trochanter: [thigh, [-0.005, -0.09, -0.02], 0.03, "gtr?o?|tro(c|ch|chanter)?|greatertrochanter|ftc|hip"]
  thigh: [thigh, [0.02, -0.08, -0.22], 0.06, "thi|thighupper|thighlat(eral)?"]
  thigh_front: [thigh, [0.085, -0.01, -0.24], 0.05, "thighfront"]
  thigh_rear: [thigh, [-0.02, -0.075, -0.29], 0.05, "thighrear"]
  outer_knee: [thigh, [0, -0.06, -0.41], 0.015, "kne|knee(lat(eral)?|out)?|lat(eral)?knee|fle|lfc|lfe"]
  inner_knee: [thigh, [0, 0.06, -0.41], 0.015, "knem|knm|mkne?|knee(med(ial)?|in)|med(ial)?knee|fme|mfc|mfe"]
  shank: [shank, [0, -0.06, -0.22], 0.06, "tib|shankrear|sha|shanklat(eral)?"]
  shank_top: [shank, [0, -0.065, -0.09], 0.05, "shankupper|fax|fibula(head)?|hfb"]
  shin: [shank, [0.05, -0.01, -0.17], 0.06, "shn|shin|shankfront|ttc|tub|tta"]
  outer_ankle: [shank, [-0.005, -0.045, -0.41], 0.015, "ank|ankle(lat(eral)?|out)?|lat(eral)?(ankle|mall?(eolus)?)|fal|lmal|lma"]
  inner_ankle: [shank, [0.005, 0.045, -0.40], 0.015, "med|ankm|mank?|ankle(med(ial)?|in)|med(ial)?(ankle|mall?(eolus)?)|tam|mmal|mma"]
  heel: [foot, [-0.07, 0, -0.03], 0.02, "heel?|hel|cal(c|caneus)?|fcc"]
  instep: [foot, [0.07, 0.01, -0.005], 0.03, "midfootsup"]
  outer_midfoot: [foot, [0.05, -0.055, -0.04], 0.03, "midfootlat"]
  toe: [foot, [0.15, 0.005, -0.025], 0.03, "toe|fm2|mt2|2mt"]
  outer_toe: [foot, [0.125, -0.055, -0.045], 0.025, "mt5|5mt|5meta|fm5|vmh|met|toe(lat|out)|footlat(eral)?"]
  inner_toe: [foot, [0.14, 0.05, -0.045], 0.025, "mt1|1mt|fm1|fmh|toe(med|in)|footmed(ial)?"]
  toe_tip: [toes, [0.06, 0.005, 0.015], 0.025, "toe|toetip|hallux|hlx|bigtoe"]

# Labels that name only a segment, as those of clusters do.
segments:
  pelvis: "pv|pelvis|pel"
  chest: "ta|trunk|torso|thorax|trk"
  head: "head|hd"
  shoulder: "scap(ula)?"
  upper_arm: "ar|u(pper)?arm|ua|humerus|hum"
  forearm: "fa|f(ore)?arm|lowerarm"
  hand: "hand|glove|hnd"
  thigh: "th|thigh|femur"
  shank: "sk|sh|shank|tibia|calf"
  foot: "ft|foot"

# For any other label that starts with one of these stems, the segments that it may be on.
stems:
  "head|skull|helmet": [head]
  "ster|thora|chest|trunk|torso": [chest]
  "pelv|sac|iliac|waist": [pelvis]
  "scap|acro|clav|shoulder": [chest, shoulder, upper_arm]
  "arm|upperarm|humer|elbow|epic": [upper_arm, elbow, forearm]
  "forearm|wrist|styl|ulna|radi": [elbow, forearm]
  "hand|finger|index|thumb": [hand]
  "thigh|femur|femor": [thigh]
  "knee|patel": [thigh, shank]
  "shank|tibia|fibul|ankle|malleo": [shank]
  "foot|heel|toe|calc|metatar": [foot, toes]

# What pose estimators such as OpenPose, MediaPipe and Kinect call their points, which are inside the body.
# Each is [the nearest site, labels, point]. One with no point is the centre of the joint at that site.
keypoints:
  hip: [trochanter, "hip"]
  knee: [outer_knee, "knee"]
  ankle: [outer_ankle, "ankle"]
  shoulder: [acromion, "shoulder"]
  elbow: [outer_elbow, "elbow"]
  wrist: [wrist, "wrist"]
  heel: [heel, "heel", [-0.055, 0, -0.05]]
  big_toe: [inner_toe, "bigtoe|footindex|toe|foot", [0.18, 0.02, -0.055]]
  small_toe: [outer_toe, "smalltoe", [0.15, -0.045, -0.055]]
  neck: [notch, "neck|spineshoulder|midshoulder", [0, 0, 0.02]]
  nose: [forehead, "nose", [0.02, 0, -0.03]]
  eye: [temple, "eye(inner|outer)?|mouth", [0, -0.032, 0]]
  ear: [ear, "ear", [-0.085, -0.08, -0.015]]
