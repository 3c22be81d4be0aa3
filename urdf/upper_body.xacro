<?xml version="1.0"?>
<!--
  Everything from the chest up. With all joints at zero it stands in a T, palms down.

  Along an arm, x runs down the bone. The left arm is the right one's mirror image, so equal angles
  give mirrored poses. docs/body.md gives each joint's meaning.
-->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:property name="body" value="${xacro.load_yaml('../config/body.yaml')}" lazy_eval="false"/>
  <xacro:property name="limits" value="${body['limits']}"/>

  <!-- m is 1 for the right arm and -1 for the left. `own` is this side's three lengths, or empty. -->
  <xacro:macro name="arm" params="side m own prefix:=^ shoulder:=^ upper_arm:=^ forearm:=^ k:=^">
    <xacro:if value="${own != ''}">
      <xacro:property name="shoulder" value="${float(own.split()[0])}"/>
      <xacro:property name="upper_arm" value="${float(own.split()[1])}"/>
      <xacro:property name="forearm" value="${float(own.split()[2])}"/>
    </xacro:if>
    <xacro:gimbal name="${side}_collar_forward" parent="chest" rpy="0 0 ${-m*pi/2}" axis="0 0 ${m}"
                  bounds="${limits['collar_forward']}"/>
    <xacro:moving name="${side}_collar_raise" parent="${side}_collar_forward_link" child="${side}_collar"
                  axis="0 -1 0" bounds="${limits['collar_raise']}"/>
    <link name="${prefix}${side}_collar">
      <xacro:capsule radius="${.046*k}" a="${[0, 0, .012*k]}" b="${[shoulder - .04*k, 0, 0]}" colour="cloth"/>
    </link>
    <xacro:moving name="${side}_collar_slide" type="prismatic" parent="${side}_collar" child="${side}_shoulder"
                  xyz="${shoulder} 0 0" axis="1 0 0" bounds="${limits['collar_slide']}"/>
    <link name="${prefix}${side}_shoulder">
      <xacro:capsule radius="${.04*k}" a="${[-.08*k, 0, 0]}" b="${[0, 0, 0]}" colour="cloth"/>
    </link>

    <!-- Half the swing comes before the raise and half after, as in a constant-velocity joint. Three
         axes would lock in two directions; this locks only with the arm through the other shoulder. -->
    <xacro:gimbal name="${side}_shoulder_swing" parent="${side}_shoulder" axis="0 0 ${m}"
                  bounds="${limits['shoulder_swing']}"/>
    <xacro:gimbal name="${side}_shoulder_raise" parent="${side}_shoulder_swing_link" axis="0 -1 0"
                  bounds="${limits['shoulder_raise']}"/>
    <xacro:gimbal name="${side}_shoulder_swing_mimic" parent="${side}_shoulder_raise_link" axis="0 0 ${m}"
                  bounds="${limits['shoulder_swing']}" mimic="${side}_shoulder_swing"/>
    <xacro:moving name="${side}_shoulder_twist" parent="${side}_shoulder_swing_mimic_link"
                  child="${side}_upper_arm" axis="${m} 0 0" bounds="${limits['shoulder_twist']}"/>
    <link name="${prefix}${side}_upper_arm">
      <xacro:capsule radius="${.054*k}" a="${[0, 0, 0]}" b="${[.27*upper_arm, 0, 0]}" colour="cloth"/>
      <xacro:capsule radius="${.04*k}" a="${[.3*upper_arm, 0, 0]}" b="${[upper_arm - .05*k, 0, 0]}"/>
    </link>

    <xacro:moving name="${side}_elbow" parent="${side}_upper_arm" child="${side}_elbow" xyz="${upper_arm} 0 0"
                  axis="0 0 ${m}" bounds="${limits['elbow']}"/>
    <link name="${prefix}${side}_elbow"><xacro:ball radius="${.033*k}" colour="dark"/></link>
    <xacro:moving name="${side}_forearm_twist" parent="${side}_elbow" child="${side}_forearm" axis="${m} 0 0"
                  bounds="${limits['forearm_twist']}"/>
    <link name="${prefix}${side}_forearm">
      <xacro:capsule radius="${.033*k}" a="${[.046*k, 0, 0]}" b="${[forearm - .038*k, 0, 0]}"/>
    </link>

    <xacro:moving name="${side}_wrist_deviation" parent="${side}_forearm" child="${side}_wrist_deviation_link"
                  xyz="${forearm} 0 0" axis="0 0 ${m}" bounds="${limits['wrist_deviation']}"/>
    <link name="${prefix}${side}_wrist_deviation_link"><xacro:ball radius="${.023*k}" colour="dark"/></link>
    <xacro:moving name="${side}_wrist_flexion" parent="${side}_wrist_deviation_link" child="${side}_hand"
                  axis="0 1 0" bounds="${limits['wrist_flexion']}"/>
    <link name="${prefix}${side}_hand">
      <xacro:cushion radius="${.015*k}" a="${[.028*k, 0, 0]}" b="${[.083*k, 0, 0]}" wa="${.016*k}" wb="${.026*k}"/>
      <xacro:finger y="${.029*m}" tip=".158"/>
      <xacro:finger y="${.0097*m}" tip=".168"/>
      <xacro:finger y="${-.0097*m}" tip=".16"/>
      <xacro:finger y="${-.029*m}" tip=".14"/>
      <xacro:capsule radius="${.012*k}" a="${[.035*k, .02*m*k, -.004*k]}" b="${[.085*k, .062*m*k, -.02*k]}"/>
    </link>
  </xacro:macro>

  <xacro:macro name="finger" params="y tip k:=^">
    <xacro:capsule radius="${.0095*k}" a="${[.088*k, y*k, 0]}" b="${[tip*k, 1.15*y*k, -.018*k]}"/>
  </xacro:macro>

  <!-- `waist` draws a belly and hips on the chest, for a body that has no links below it. `left`,
       `right` and `own_neck` replace the usual lengths. -->
  <xacro:macro name="upper_body" params="prefix shoulder upper_arm forearm waist left:='' right:='' own_neck:=0">
    <xacro:property name="neck" value="${own_neck or body['neck']}"/>
    <xacro:property name="k" value="${(upper_arm + forearm) / body['arm']}"/>
    <xacro:property name="w" value="${max(shoulder - .135*k, .02)}"/>
    <link name="${prefix}chest">
      <xacro:cushion radius="${.088*k}" a="${[0, 0, -.045*k]}" b="${[0, 0, -.255*k]}" wa="${1.35*w}" wb="${.7*w}"
                     colour="cloth"/>
      <xacro:if value="${waist}">
        <xacro:ball radius="${.076*k}" xyz="0 0 ${-.345*k}" colour="dark"/>
        <xacro:cushion radius="${.084*k}" a="${[0, 0, -.44*k]}" b="${[0, 0, -.48*k]}" wa="${.9*w}" wb="${.9*w}"
                       colour="cloth"/>
      </xacro:if>
    </link>

    <xacro:property name="base" value="${body['neck_base']}"/>
    <xacro:property name="eyes" value="${body['eyes']}"/>
    <xacro:gimbal name="neck_roll" parent="chest" xyz="${base[0]*k} 0 ${base[2]*k}" axis="1 0 0"
                  bounds="${limits['neck_roll']}"/>
    <xacro:moving name="neck_pitch" parent="neck_roll_link" child="neck" axis="0 1 0"
                  bounds="${limits['neck_pitch']}"/>
    <link name="${prefix}neck">
      <xacro:capsule radius="${.036*k}" a="${[0, 0, -.01*k]}" b="${[0, 0, neck*k]}" colour="dark"/>
    </link>
    <xacro:moving name="neck_slide" type="prismatic" parent="neck" child="neck_top" xyz="0 0 ${neck*k}"
                  axis="0 0 1" bounds="${limits['neck_slide']}"/>
    <link name="${prefix}neck_top"><xacro:ball radius="${.035*k}" colour="dark"/></link>
    <xacro:gimbal name="head_yaw" parent="neck_top" axis="0 0 1" bounds="${limits['head_yaw']}"/>
    <xacro:gimbal name="head_roll" parent="head_yaw_link" axis="1 0 0" bounds="${limits['head_roll']}"/>
    <xacro:moving name="head_pitch" parent="head_roll_link" child="head_pitch_link" axis="0 1 0"
                  bounds="${limits['head_pitch']}"/>
    <!-- The eyes are drawn here because RViz gives a whole link the colour of its first shape. -->
    <link name="${prefix}head_pitch_link">
      <xacro:ball radius="${.009*k}" xyz="${(eyes[0] - .01)*k} ${.03*k} ${eyes[2]*k}" colour="dark"/>
      <xacro:ball radius="${.009*k}" xyz="${(eyes[0] - .01)*k} ${-.03*k} ${eyes[2]*k}" colour="dark"/>
    </link>
    <joint name="eyes" type="fixed">
      <parent link="${prefix}head_pitch_link"/>
      <child link="${prefix}head"/>
      <origin xyz="${eyes[0]*k} 0 ${eyes[2]*k}"/>
    </joint>
    <link name="${prefix}head">
      <xacro:capsule radius="${.082*k}" a="${[-.088*k, 0, .025*k]}" b="${[-.078*k, 0, -.033*k]}"/>
      <xacro:capsule radius="${.01*k}" a="${[-.01*k, 0, -.008*k]}" b="${[.001*k, 0, -.03*k]}"/>
    </link>

    <xacro:arm side="left" m="-1" own="${left}"/>
    <xacro:arm side="right" m="1" own="${right}"/>
  </xacro:macro>
</robot>
