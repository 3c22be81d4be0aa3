<?xml version="1.0"?>
<!--
  The upper body on a spine, a pelvis and legs, for marker capture. The root is midway between the hip
  joints. With all joints at zero it stands in a T. Equal angles give mirrored legs.
-->
<robot name="avatar" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="prefix" default=""/>
  <xacro:arg name="shoulder" default="0.1858"/>
  <xacro:arg name="upper_arm" default="0.2958"/>
  <xacro:arg name="forearm" default="0.258"/>
  <xacro:arg name="hip" default="0.088"/>
  <xacro:arg name="lumbar" default="0.09"/>
  <xacro:arg name="abdomen" default="0.16"/>
  <xacro:arg name="thorax" default="0.235"/>
  <xacro:arg name="thigh" default="0.415"/>
  <xacro:arg name="shank" default="0.41"/>
  <xacro:arg name="foot" default="0.14"/>

  <xacro:include filename="upper_body.xacro"/>
  <xacro:property name="prefix" value="$(arg prefix)"/>
  <xacro:property name="upper_arm" value="$(arg upper_arm)"/>
  <xacro:property name="forearm" value="$(arg forearm)"/>
  <xacro:property name="hip" value="$(arg hip)"/>
  <xacro:property name="lumbar" value="$(arg lumbar)"/>
  <xacro:property name="abdomen" value="$(arg abdomen)"/>
  <xacro:property name="thorax" value="$(arg thorax)"/>
  <xacro:property name="thigh" value="$(arg thigh)"/>
  <xacro:property name="shank" value="$(arg shank)"/>
  <xacro:property name="foot" value="$(arg foot)"/>
  <xacro:property name="s" value="${(thigh + shank) / .825}"/>
  <xacro:property name="ranges" value="${xacro.load_yaml('../config/whole_body.yaml')['joints']}"/>

  <!-- A segment's share of a 70 kg body, as a solid ball on a link of its own. -->
  <xacro:macro name="mass" params="on share xyz radius">
    <xacro:property name="kg" value="${70 * s**3 * share}"/>
    <xacro:property name="moment" value="${.4 * kg * (radius*s)**2}"/>
    <joint name="${on}_mass" type="fixed">
      <parent link="${prefix}${on}"/>
      <child link="${prefix}${on}_mass"/>
      <origin xyz="${xyz}"/>
    </joint>
    <link name="${prefix}${on}_mass">
      <inertial>
        <mass value="${kg}"/>
        <inertia ixx="${moment}" iyy="${moment}" izz="${moment}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
  </xacro:macro>

  <xacro:macro name="spine" params="name parent child xyz">
    <xacro:gimbal name="${name}_flexion" parent="${parent}" xyz="${xyz}" axis="0 1 0"
                  bounds="${ranges[name + '_flexion']}"/>
    <xacro:gimbal name="${name}_bend" parent="${name}_flexion_link" axis="1 0 0"
                  bounds="${ranges[name + '_bend']}"/>
    <xacro:moving name="${name}_twist" parent="${name}_bend_link" child="${child}" axis="0 0 1"
                  bounds="${ranges[name + '_twist']}"/>
  </xacro:macro>

  <!-- m is 1 on the right and -1 on the left. -->
  <xacro:macro name="side" params="side m">
    <xacro:gimbal name="${side}_hip_flexion" parent="pelvis" xyz="0 ${-m*hip} 0" axis="0 -1 0"
                  bounds="${ranges['hip_flexion']}"/>
    <xacro:gimbal name="${side}_hip_adduction" parent="${side}_hip_flexion_link" axis="${m} 0 0"
                  bounds="${ranges['hip_adduction']}"/>
    <xacro:moving name="${side}_hip_rotation" parent="${side}_hip_adduction_link" child="${side}_thigh"
                  axis="0 0 ${m}" bounds="${ranges['hip_rotation']}"/>
    <link name="${prefix}${side}_thigh">
      <xacro:capsule radius="${.055*s}" a="${[0, 0, -.4*thigh]}" b="${[0, 0, .06*s - thigh]}"/>
      <xacro:capsule radius="${.072*s}" a="${[0, 0, 0]}" b="${[0, 0, -.42*thigh]}" colour="dark"/>
    </link>
    <xacro:moving name="${side}_knee" parent="${side}_thigh" child="${side}_knee" xyz="0 0 ${-thigh}"
                  axis="0 1 0" bounds="${ranges['knee']}"/>
    <link name="${prefix}${side}_knee"><xacro:ball radius="${.046*s}" colour="dark"/></link>
    <xacro:moving name="${side}_knee_rotation" parent="${side}_knee" child="${side}_shank" axis="0 0 ${m}"
                  bounds="${ranges['knee_rotation']}"/>
    <link name="${prefix}${side}_shank">
      <xacro:capsule radius="${.047*s}" a="${[0, 0, -.06*s]}" b="${[0, 0, -.45*shank]}"/>
      <xacro:capsule radius="${.035*s}" a="${[0, 0, -.45*shank]}" b="${[0, 0, .04*s - shank]}"/>
    </link>
    <xacro:gimbal name="${side}_ankle_flexion" parent="${side}_shank" xyz="0 0 ${-shank}" axis="0 -1 0"
                  bounds="${ranges['ankle_flexion']}"/>
    <xacro:gimbal name="${side}_ankle_inversion" parent="${side}_ankle_flexion_link" axis="${m} 0 0"
                  bounds="${ranges['ankle_inversion']}"/>
    <xacro:moving name="${side}_ankle_rotation" parent="${side}_ankle_inversion_link" child="${side}_foot"
                  axis="0 0 ${m}" bounds="${ranges['ankle_rotation']}"/>
    <link name="${prefix}${side}_foot">
      <xacro:capsule radius="${.032*s}" a="${[-.025*s, 0, -.04*s]}" b="${[foot - .02*s, 0, -.044*s]}"/>
      <xacro:ball radius="${.032*s}" colour="dark"/>
    </link>
    <xacro:moving name="${side}_toes" parent="${side}_foot" child="${side}_toes" xyz="${foot} 0 ${-.05*s}"
                  axis="0 -1 0" bounds="${ranges['toes']}"/>
    <link name="${prefix}${side}_toes">
      <xacro:capsule radius="${.024*s}" a="${[0, 0, 0]}" b="${[.04*s, 0, 0]}"/>
    </link>

    <xacro:mass on="${side}_thigh" share=".142" xyz="0 0 ${-.41*thigh}" radius=".16"/>
    <xacro:mass on="${side}_shank" share=".043" xyz="0 0 ${-.44*shank}" radius=".13"/>
    <xacro:mass on="${side}_foot" share=".012" xyz="${.3*foot} 0 ${-.04*s}" radius=".08"/>
    <xacro:mass on="${side}_toes" share=".002" xyz="${.03*s} 0 0" radius=".04"/>
    <xacro:mass on="${side}_upper_arm" share=".027" xyz="${.5*upper_arm} 0 0" radius=".10"/>
    <xacro:mass on="${side}_forearm" share=".016" xyz="${.45*forearm} 0 0" radius=".06"/>
    <xacro:mass on="${side}_hand" share=".006" xyz="${.07*s} 0 0" radius=".05"/>
  </xacro:macro>

  <link name="${prefix}pelvis">
    <xacro:capsule radius="${.095*s}" a="${[-.01*s, -.6*hip, .03*s]}" b="${[-.01*s, .6*hip, .03*s]}" colour="dark"/>
  </link>
  <xacro:spine name="lumbar" parent="pelvis" child="abdomen" xyz="${-.03*s} 0 ${lumbar}"/>
  <link name="${prefix}abdomen">
    <xacro:capsule radius="${.094*s}" a="${[.025*s, .028*s, .02*s]}" b="${[.025*s, .025*s, abdomen]}" colour="cloth"/>
    <xacro:capsule radius="${.094*s}" a="${[.025*s, -.028*s, .02*s]}" b="${[.025*s, -.025*s, abdomen]}" colour="cloth"/>
  </link>
  <!-- Two hinges shorten a bent back less than all its vertebrae do. -->
  <xacro:moving name="spine_slide" type="prismatic" parent="abdomen" child="spine_slide_link" axis="0 0 1"
                bounds="${ranges['spine_slide']}"/>
  <link name="${prefix}spine_slide_link"/>
  <xacro:spine name="thoracic" parent="spine_slide_link" child="ribs" xyz="0 0 ${abdomen}"/>
  <link name="${prefix}ribs"/>
  <joint name="thorax" type="fixed">
    <parent link="${prefix}ribs"/>
    <child link="${prefix}chest"/>
    <origin xyz="${.02*s} 0 ${thorax}"/>
  </joint>
  <!-- Marker calibrations place the head's markers from the top of a neck of this length. -->
  <xacro:upper_body prefix="${prefix}" shoulder="$(arg shoulder)" upper_arm="${upper_arm}" forearm="${forearm}"
                    waist="false" own_neck="0.10"/>
  <xacro:side side="left" m="-1"/>
  <xacro:side side="right" m="1"/>

  <xacro:mass on="pelvis" share=".112" xyz="0 0 ${.04*s}" radius=".14"/>
  <xacro:mass on="abdomen" share=".163" xyz="${.025*s} 0 ${.5*abdomen}" radius=".15"/>
  <xacro:mass on="chest" share=".16" xyz="0 0 ${-.45*thorax}" radius=".16"/>
  <xacro:mass on="head" share=".069" xyz="${-.08*s} 0 0" radius=".10"/>
</robot>
